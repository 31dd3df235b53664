// The `job` tool. A wait blocks until something has happened, so that the model spends no steps on polling.
import { setTimeout as sleep } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import * as z from 'zod';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { defineTool, failed, type Tool, type ToolContext } from '../../core/tool.ts';
import { type Command, describeEnd, succeeded } from '../../core/workspace.ts';
import { outputByteLimit } from '../../util/output.ts';
import {
  DEFAULT_TIMEOUT_SECONDS,
  jobEnded,
  jobRead,
  type LiveJobs,
  type ShellState,
  timeoutSchema,
  timeoutWithMargin,
} from './state.ts';

const input = z.object({
  id: z.string(),
  action: z.enum(['wait', 'read', 'end']).optional(),
  until: z.string().optional(),
  timeout: timeoutSchema,
});
type JobInput = z.infer<typeof input>;

export const createJobTool = (live: LiveJobs): Tool =>
  defineTool<JobInput, ShellState>({
    name: 'job',
    description:
      "Get a background command's new output. wait, the default, blocks until it exits, " +
      `its output matches the regular expression until, or timeout seconds (${DEFAULT_TIMEOUT_SECONDS}) pass.`,
    input,
    example: { id: 'c7', action: 'wait', until: 'Listening on' },
    readOnly: ({ action }) => action !== 'end',
    inTurn: true,
    target: 'run',
    timeout: timeoutWithMargin,

    async run(call, context) {
      const { id, action = 'wait' } = call;
      const { own, host } = context;
      const known = Object.hasOwn(own.jobs, id) ? own.jobs[id] : undefined;
      if (!known) return failed(`There is no job ${id}. ${describeRunningJobs(own)}`);

      const command = live.get(id)?.command;
      if (action === 'end' && command) {
        await command.stop();
        await command.ended;
      }
      const wakeReason = action === 'wait' && command ? await waitForJob(command, call, known.shown, context) : '';

      const end = live.get(id)?.end;
      const how = end ? describeEnd(end) : known.ended;
      const output =
        host.outputs.excerpt(id, { from: known.shown, limit: outputByteLimit(context.run, MAX_EXCERPT_BYTES) }) ||
        '[No new output.]';
      const endEvents = how && !known.ended ? [jobEnded({ id, how })] : [];
      return {
        status: end && action !== 'end' && !succeeded(end) ? 'error' : 'ok',
        text: `${output}\n[Job ${id} ${how ? `has ended: ${how}` : `is still running${wakeReason}`}.]`,
        events: [jobRead({ id, shown: host.outputs.size(id) }), ...endEvents],
      };
    },
  });

function describeRunningJobs({ jobs }: Readonly<ShellState>): string {
  const names = Object.entries(jobs).flatMap(([id, { command, ended }]) => (ended ? [] : [`${id} (${command})`]));
  return names.length
    ? `Running: ${names.slice(-10).join(', ')}.`
    : 'None is running; bash with background starts one.';
}

/** A pattern may be split between two pieces of output, so each search goes back this many bytes. */
const SEARCH_OVERLAP_BYTES = 4096;

/**
 * Waits for the job's end, a match of `until` or the timeout. Returns the words that follow "is still running" in the
 * result, or an empty string if the job has ended.
 */
async function waitForJob(
  command: Command,
  call: JobInput,
  from: number,
  { host, signal }: ToolContext<ShellState>,
): Promise<string> {
  const { id, until, timeout: seconds = DEFAULT_TIMEOUT_SECONDS } = call;
  const pattern = until ? parsePattern(until) : undefined;
  const cleanup = new AbortController();
  let wake = (): void => {};
  let wakeReason: string | undefined;
  const finish = (why: string) => (): void => {
    wakeReason ??= why;
    wake();
  };
  command.ended.then(finish(''));
  sleep(seconds * 1000, undefined, { signal: cleanup.signal }).then(finish(` after ${seconds} s`), () => {});
  signal.addEventListener('abort', finish(''), { signal: cleanup.signal });

  try {
    let searched = from;
    while (wakeReason === undefined && !signal.aborted) {
      if (pattern) {
        const text = host.outputs.excerpt(id, { from: Math.max(from, searched - SEARCH_OVERLAP_BYTES), limit: 4e6 });
        searched = host.outputs.size(id);
        if (matches(pattern, text)) return ', and its output has matched';
      }
      await new Promise<void>((resolve) => {
        wake = resolve;
        if (pattern) command.nextOutput().then(resolve);
      });
    }
    signal.throwIfAborted();
    return wakeReason ?? '';
  } finally {
    cleanup.abort();
  }
}

function parsePattern(until: string): RegExp {
  try {
    return new RegExp(until.replace(/^\(\?i\)/, ''), 'im');
  } catch {
    throw new Error(
      `until is no regular expression. Escape its brackets and signs, or leave it out to wait for the end.`,
    );
  }
}

/**
 * Matches in a VM script, which can have a timeout. A pattern that backtracks without end would otherwise block the
 * process.
 */
function matches(pattern: RegExp, text: string): boolean {
  try {
    return runInNewContext('pattern.test(text)', { pattern, text }, { timeout: 1000 });
  } catch {
    throw new Error('until takes too long to match. Use a simpler pattern.');
  }
}
