// The `bash` tool: runs a command in the foreground, or starts it as a background job.

import { resolve } from 'node:path';
import * as z from 'zod';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { offersTool } from '../../core/services.ts';
import { defineTool, failed, type Tool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { outputByteLimit } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';
import { resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import {
  DEFAULT_TIMEOUT_SECONDS,
  directoryChanged,
  jobStarted,
  type LiveJobs,
  type ShellState,
  timeoutSchema,
  timeoutWithMargin,
  variablesExported,
} from './state.ts';
import type { ShellVariables } from './variables.ts';

const input = z.object({ command: z.string().min(1), timeout: timeoutSchema, background: z.boolean().optional() });
type BashInput = z.infer<typeof input>;

export const createBashTool = (live: LiveJobs, variables: ShellVariables): Tool =>
  defineTool<BashInput, ShellState>({
    name: 'bash',
    description:
      `Run a bash command, with no stdin, for up to timeout seconds (${DEFAULT_TIMEOUT_SECONDS}). ` +
      'The working folder and exports persist; venv and node_modules/.bin are on PATH. ' +
      'Set background for servers and long work.',
    input,
    example: { command: 'npm test', timeout: 300 },
    readOnly: false,
    target: 'command',
    timeout: timeoutWithMargin,

    run(call, context) {
      const { root } = context.host.workspace;
      const folder = context.own.folder ?? root;
      if (folder !== root && !statOf(resolveHostPath(context.host.workspace, folder))?.isDirectory()) {
        const advice = "The shell is back in the workspace's root: send the command again if it suits there.";
        return failed(`Not run: the working folder ${folder} is gone. ${advice}`, [directoryChanged({ folder: root })]);
      }
      return call.background
        ? startInBackground(call, folder, context, variables, live)
        : runInForeground(call, folder, context, variables);
    },
  });

async function runInForeground(
  call: BashInput,
  folder: string,
  { ref, run, own, signal, host }: ToolContext<ShellState>,
  variables: ShellVariables,
): Promise<ToolResult> {
  const seconds = call.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const command = await host.workspace.start(call.command, {
    ref,
    folder,
    signal,
    timeoutMs: seconds * 1000,
    exportsAfter: variables.prelude(host),
  });
  const { end, folder: finalDir, hasLeftProcesses, exports = {} } = await command.ended;
  if (end.how === 'stopped') signal.throwIfAborted();

  variables.add(host, exports);
  const hasNewNames = Object.keys(exports).some((name) => !own.variables?.includes(name));
  const hasMoved = finalDir !== folder;
  const isOutsideRoot = finalDir !== host.workspace.root;
  const lines = [host.outputs.excerpt(ref, { limit: outputByteLimit(run, MAX_EXCERPT_BYTES) })];
  let status: ToolResult['status'] = 'ok';
  if (end.how === 'timeout') {
    status = 'timeout';
    lines.push(timeoutNote(seconds, end.limitMs));
  } else if (!succeeded(end)) {
    status = 'error';
    lines.push(`[${describeEnd(end)}]`);
  }
  if (isOutsideRoot && hasMoved)
    lines.push(
      `[bash is now in ${toDisplayPath(host.workspace, finalDir)}. Other tools' paths still start at the root.]`,
    );
  else if (isOutsideRoot && !succeeded(end))
    lines.push(`[bash is in ${toDisplayPath(host.workspace, finalDir)}, not the root.]`);
  if (hasLeftProcesses)
    lines.push('[It left a process running, until the run ends. With background set, job could follow it.]');
  return {
    status,
    text: lines.filter(Boolean).join('\n') || '[exit 0, no output]',
    touched: [finalDir, ...guessPaths(call.command).map((path) => resolve(folder, path))],
    events: [
      ...(hasMoved ? [directoryChanged({ folder: finalDir })] : []),
      ...(hasNewNames ? [variablesExported({ names: variables.names(host) })] : []),
    ],
  };
}

const timeoutNote = (seconds: number, limitMs?: number): string =>
  limitMs
    ? `[Timed out after ${limitMs / 1000} s, and ended with all it started. That is the user's --timeout, which holds in the background too: do the work in smaller parts.]`
    : `[Timed out after ${seconds} s, and ended with all it started. Give it a longer timeout, or set background.]`;

/** A guess at the paths that a command touches: its words that have a slash. */
const guessPaths = (command: string): string[] =>
  command
    .slice(0, 1000)
    .split(/[\s'"=;|&<>()]+/)
    .filter((word) => word.includes('/'));

async function startInBackground(
  call: BashInput,
  folder: string,
  context: ToolContext<ShellState>,
  variables: ShellVariables,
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
