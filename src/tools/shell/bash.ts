// The `bash` tool: runs a command in the foreground, or starts it as a background job.

import { resolve } from 'node:path';
import * as z from 'zod';
import { SHOWN_BYTES } from '../../core/journal.ts';
import { offersTool } from '../../core/services.ts';
import { defineTool, failed, type Tool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { roomIn } from '../../util/output.ts';
import { locate, shown, statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';
import {
  DEFAULT_TIMEOUT,
  exported,
  jobStarted,
  type LiveJobs,
  moved,
  type ShellState,
  timeout,
  withMargin,
} from './state.ts';
import type { Variables } from './variables.ts';

const input = z.object({ command: z.string().min(1), timeout, background: z.boolean().optional() });
type Input = z.infer<typeof input>;

export const bash = (live: LiveJobs, variables: Variables): Tool =>
  defineTool<Input, ShellState>({
    name: 'bash',
    description:
      `Run a bash command, with no stdin, for up to timeout seconds (${DEFAULT_TIMEOUT}). ` +
      'The working folder and exports persist; venv and node_modules/.bin are on PATH. ' +
      'Set background for servers and long work.',
    input,
    example: { command: 'npm test', timeout: 300 },
    readOnly: false,
    target: 'command',
    timeout: withMargin,

    run(call, context) {
      const { root } = context.host.workspace;
      const folder = context.own.folder ?? root;
      if (folder !== root && !statOf(locate(context.host.workspace, folder))?.isDirectory()) {
        const advice = "The shell is back in the workspace's root: send the command again if it suits there.";
        return failed(`Not run: the working folder ${folder} is gone. ${advice}`, [moved({ folder: root })]);
      }
      return call.background
        ? inBackground(call, folder, context, variables, live)
        : inForeground(call, folder, context, variables);
    },
  });

async function inForeground(
  call: Input,
  folder: string,
  { ref, run, own, signal, host }: ToolContext<ShellState>,
  variables: Variables,
): Promise<ToolResult> {
  const seconds = call.timeout ?? DEFAULT_TIMEOUT;
  const command = await host.workspace.start(call.command, {
    ref,
    folder,
    signal,
    timeoutMs: seconds * 1000,
    exportsAfter: variables.prelude(host),
  });
  const { end, folder: left, hasLeftProcesses, exports = {} } = await command.ended;
  if (end.how === 'stopped') signal.throwIfAborted();

  variables.add(host, exports);
  const hasNewNames = Object.keys(exports).some((name) => !own.variables?.includes(name));
  const hasMoved = left !== folder;
  const isAway = left !== host.workspace.root;
  const lines = [host.outputs.excerpt(ref, { limit: roomIn(run, SHOWN_BYTES) })];
  let status: ToolResult['status'] = 'ok';
  if (end.how === 'timeout') {
    status = 'timeout';
    lines.push(timedOut(seconds, end.limitMs));
  } else if (!succeeded(end)) {
    status = 'error';
    lines.push(`[${describeEnd(end)}]`);
  }
  if (isAway && hasMoved)
    lines.push(`[bash is now in ${shown(host.workspace, left)}. Other tools' paths still start at the root.]`);
  else if (isAway && !succeeded(end)) lines.push(`[bash is in ${shown(host.workspace, left)}, not the root.]`);
  if (hasLeftProcesses)
    lines.push('[It left a process running, until the run ends. With background set, job could follow it.]');
  return {
    status,
    text: lines.filter(Boolean).join('\n') || '[exit 0, no output]',
    touched: [left, ...pathsIn(call.command).map((path) => resolve(folder, path))],
    events: [
      ...(hasMoved ? [moved({ folder: left })] : []),
      ...(hasNewNames ? [exported({ names: variables.names(host) })] : []),
    ],
  };
}

const timedOut = (seconds: number, limitMs?: number): string =>
  limitMs
    ? `[Timed out after ${limitMs / 1000} s, and ended with all it started. That is the user's --timeout, which holds in the background too: do the work in smaller parts.]`
    : `[Timed out after ${seconds} s, and ended with all it started. Give it a longer timeout, or set background.]`;

/** A guess at the paths that a command touches: its words that have a slash. */
const pathsIn = (command: string): string[] =>
  command
    .slice(0, 1000)
    .split(/[\s'"=;|&<>()]+/)
    .filter((word) => word.includes('/'));

async function inBackground(
  call: Input,
  folder: string,
  context: ToolContext<ShellState>,
  variables: Variables,
  live: LiveJobs,
): Promise<ToolResult> {
  const { ref, host } = context;
  // Models add a trailing & out of habit. Without the `wait`, the job would end as soon as it began.
  const text = /(?<!&)&\s*$/.test(call.command) ? `${call.command}\nwait $!` : call.command;
  const command = await host.workspace.start(text, {
    ref,
    folder,
    timeoutMs: call.timeout ? call.timeout * 1000 : undefined,
    exportsAfter: variables.prelude(host),
  });
  live.set(ref, { command });
  command.ended.then(({ end }) => live.set(ref, { command, end }));
  const hint = offersTool(host, 'job')
    ? `To wait for it: job {"id": "${ref}"}`
    : `Its output goes to ${host.outputs.path(ref)}`;
  return {
    text: `Started job ${ref}. ${hint}`,
    events: [jobStarted({ id: ref, command: oneLine(call.command, 80) })],
  };
}
