// Judging a trial by its task's tests, and naming what went wrong.
import { join } from 'node:path';
import type { ChildResult } from '../../core/children.ts';
import type { RunEvent } from '../../core/events.ts';
import { type CommandEnd, succeeded } from '../../core/workspace.ts';
import { readText } from '../../formats/user-files.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { oneLine, tellingLine } from '../../util/text.ts';
import type { Trial } from './state.ts';

/** How a run ends that never had a fair chance. */
const NOT_ITS_FAULT = ['settings', 'error', 'busy', 'wrong-request', 'cancelled'];

/** As a share of a trial's time. */
const TOLERATED_OUTAGE = 0.1;

/** A short output is all reason. A long one is a runner's, and ends with it. */
const gistOf = (output: string): string => (output.length < 1000 ? oneLine(output, 300) : tellingLine(output, 300));

const endOf = ({ findings }: ChildResult): CommandEnd | undefined => findings.command as CommandEnd | undefined;

export const hasSucceeded = (result: ChildResult): boolean =>
  result.outcome === 'done' && succeeded(endOf(result) ?? { how: 'exited', code: 0 });

export const wordsOf = ({ reason, answer }: ChildResult): string => `${reason} ${gistOf(answer)}`.trim();

/** Why a failure would say nothing of the contestant, if it would not. */
export async function faultIn(result: ChildResult, events: AsyncIterable<RunEvent>): Promise<string | undefined> {
  const end = endOf(result);
  const isMissing = end?.how === 'exited' && [126, 127].includes(end.code);
  if (isMissing || NOT_ITS_FAULT.includes(result.cause)) return wordsOf(result);
  if (result.cause !== 'timeout') return undefined;

  let [lost, since, complaint] = [0, undefined as number | undefined, ''];
  for await (const event of events) {
    if (event.type === 'model.failed' && event.failure.kind === 'transient')
      [since, complaint] = [since ?? event.elapsed, event.failure.message];
    if (since !== undefined && (event.type === 'model.replied' || event.type === 'run.ended'))
      [lost, since] = [lost + event.elapsed - since, undefined];
  }
  return lost > TOLERATED_OUTAGE * result.elapsedMs
    ? `Its time ran out while the provider failed: ${complaint}`
    : undefined;
}

function rewardIn(logs: string): number | undefined {
  const file = ['reward.json', 'reward.txt'].map((name) => join(logs, 'verifier', name)).find(statOf);
  const value = file && parseJson(readText(file));
  const numbers = isObject(value) ? ('reward' in value ? [value.reward] : Object.values(value)) : [value];
  return numbers.length && numbers.every((each) => typeof each === 'number') ? Math.min(...numbers) : undefined;
}

/** A script that does not speak of a reward is judged by its exit code. */
export function verdictOf(
  agent: ChildResult,
  tests: ChildResult,
  { logs, script }: { logs: string; script: string },
): Pick<Trial, 'status' | 'kind' | 'why'> {
  const isLate = tests.cause === 'timeout';
  const byExit = tests.outcome === 'done' && !/reward\.(?:txt|json)/.test(readText(script));
  const reward = isLate ? 0 : (rewardIn(logs) ?? (byExit ? Number(hasSucceeded(tests)) : undefined));
  if (reward === undefined) return { status: 'error', why: `The tests gave no reward. ${wordsOf(tests)}` };
  if (reward >= 1) return { status: 'passed' };
  const kind = hasSucceeded(agent) ? 'false-claim' : agent.outcome === 'done' ? 'exit-code' : agent.cause;
  return { status: 'failed', kind, why: isLate ? 'The tests ran out of time.' : gistOf(tests.answer) };
}
