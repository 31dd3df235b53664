// Grades a trial by its task's tests, and classifies what went wrong.
import { join } from 'node:path';
import type { ChildResult } from '../../core/children.ts';
import type { RunEvent } from '../../core/events.ts';
import { type CommandEnd, succeeded } from '../../core/workspace.ts';
import { readText } from '../../formats/user-files.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { firstErrorLine, oneLine } from '../../util/text.ts';
import type { Trial } from './state.ts';

/** The causes with which a run ends when the agent never had a fair chance. */
const ERROR_CAUSES = ['settings', 'error', 'busy', 'wrong-request', 'cancelled', 'agent-failed'];

/** A timeout counts against the agent unless provider outages took more than this share of the trial's time. */
const MAX_OUTAGE_SHARE = 0.1;

/** A short output is quoted from its start. A long one comes from a test runner, so its most telling line is picked. */
const summarizeOutput = (output: string): string =>
  output.length < 1000 ? oneLine(output, 300) : firstErrorLine(output, 300);

const commandEndOf = ({ findings }: ChildResult): CommandEnd | undefined => findings.command as CommandEnd | undefined;

export const hasSucceeded = (result: ChildResult): boolean =>
  result.outcome === 'done' && succeeded(commandEndOf(result) ?? { how: 'exited', code: 0 });

export const describeResult = ({ reason, answer }: ChildResult): string =>
  `${reason} ${summarizeOutput(answer)}`.trim();

/** Returns the reason if the run failed through no fault of the agent, which makes the trial an error. */
export async function findTrialError(
  result: ChildResult,
  events: AsyncIterable<RunEvent>,
): Promise<string | undefined> {
  const end = commandEndOf(result);
  const isCommandMissing = end?.how === 'exited' && [126, 127].includes(end.code);
  if (isCommandMissing || ERROR_CAUSES.includes(result.cause)) return describeResult(result);
  if (result.cause !== 'timeout') return undefined;

  let outageMs = 0;
  let outageStart: number | undefined;
  let lastFailure = '';
  for await (const event of events) {
    if (event.type === 'model.failed' && event.failure.kind === 'transient') {
      outageStart ??= event.elapsed;
      lastFailure = event.failure.message;
    }
    if (outageStart !== undefined && (event.type === 'model.replied' || event.type === 'run.ended')) {
      outageMs += event.elapsed - outageStart;
      outageStart = undefined;
    }
  }
  if (outageMs <= MAX_OUTAGE_SHARE * result.elapsedMs) return undefined;
  return `Its time ran out while the provider failed: ${lastFailure}`;
}

/** Reads the reward that a Harbor test script wrote. Of several rewards the lowest counts. */
function readReward(logs: string): number | undefined {
  const file = ['reward.json', 'reward.txt'].map((name) => join(logs, 'verifier', name)).find(statOf);
  if (!file) return undefined;
  const value = parseJson(readText(file));
  let numbers: unknown[] = [value];
  if (isObject(value)) numbers = 'reward' in value ? [value.reward] : Object.values(value);
  return numbers.length && numbers.every((each) => typeof each === 'number') ? Math.min(...numbers) : undefined;
}

/** Grades by the reward. A test script that never mentions a reward file is graded by its exit code. */
export function gradeTrial(
  agent: ChildResult,
  tests: ChildResult,
  { logs, script }: { logs: string; script: string },
): Pick<Trial, 'status' | 'kind' | 'why'> {
  const isGradedByExitCode = tests.outcome === 'done' && !/reward\.(?:txt|json)/.test(readText(script));
  if (tests.cause === 'timeout')
    return { status: 'failed', kind: failureKindOf(agent), why: 'The tests ran out of time.' };
  let reward = readReward(logs);
  if (reward === undefined && isGradedByExitCode) reward = hasSucceeded(tests) ? 1 : 0;
  if (reward === undefined) return { status: 'error', why: `The tests gave no reward. ${describeResult(tests)}` };
  if (reward >= 1) return { status: 'passed' };
  return { status: 'failed', kind: failureKindOf(agent), why: summarizeOutput(tests.answer) };
}

function failureKindOf(agent: ChildResult): string {
  if (hasSucceeded(agent)) return 'false-claim';
  return agent.outcome === 'done' ? 'exit-code' : agent.cause;
}
