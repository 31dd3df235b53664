// Running the features' hooks, and settling their verdicts.
import type { OpenFeature, PhaseHooks } from '../core/builtin-feature.ts';
import type { ResolvedCall } from '../core/calls.ts';
import type { Halt, HookResult, Hooks, HookVerdict } from '../core/feature.ts';
import { messageOf, StorageError, UsageError } from '../util/errors.ts';
import { withAbortGrace } from './abort.ts';
import { contextFor, Stopped, stoppedBy, type Turn } from './turn.ts';

type AllHooks = Required<Omit<Hooks, 'aroundTool' | 'discover'> & PhaseHooks>;
type HookName = keyof AllHooks;
type HookArguments<Name extends HookName> = Parameters<AllHooks[Name]> extends [unknown, ...infer Rest] ? Rest : never;

/** A feature's refusal of a call or an answer. */
export interface Denial {
  by: string;
  reason: string;
}

const TOOL_PHASES = ['beforeTool', 'approveTool', 'prepareTool'] as const;
const ANSWER_PHASES = ['beforeEnd', 'prepareCheck', 'checkAnswer', 'reviewAnswer', 'deliverAnswer'] as const;

/**
 * Call one hook of every feature in order, adding each one's events before the next is called. A stop is thrown at
 * once, and the first pause after all have been called. Otherwise it returns the denials, and whether any asked for a retry.
 */
export async function runHooks<Name extends HookName>(
  turn: Turn,
  hook: Name,
  ...args: HookArguments<Name>
): Promise<{ denials: Denial[]; shouldRetry: boolean }> {
  const denials: Denial[] = [];
  let shouldRetry = false;
  let firstPause: Halt | undefined;
  for (const feature of turn.features) {
    if (!feature[hook]) continue;
    const verdict = await runHook(turn, feature, hook, args);
    if (verdict?.kind === 'stop') throw stoppedBy(verdict);
    if (verdict?.kind === 'pause') firstPause ??= verdict;
    if (verdict?.kind === 'deny') denials.push({ by: feature.name, reason: verdict.reason });
    if (verdict?.kind === 'retry') shouldRetry = true;
  }
  if (firstPause) throw stoppedBy(firstPause);
  return { denials, shouldRetry };
}

async function runHook(
  turn: Turn,
  feature: OpenFeature,
  hook: HookName,
  args: unknown[],
): Promise<HookVerdict | undefined> {
  const method = feature[hook] as (...args: unknown[]) => Promise<HookResult<HookVerdict> | undefined>;
  const graceMs = hook === 'onClose' ? feature.closeTimeoutMs : undefined;
  try {
    const result = await withAbortGrace(method.call(feature, contextFor(turn, feature), ...args), turn.signal, graceMs);
    turn.recorder.add(...(result?.events ?? []));
    return result?.verdict;
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof Stopped || error instanceof StorageError || error instanceof UsageError) throw error;
    throw new Error(`The feature "${feature.name}" failed in ${hook}: ${messageOf(error)}`, { cause: error });
  }
}

/** Returns why the call may not run, or nothing if it may. The user is only asked about a call that no feature denies. */
export async function judgeCall(turn: Turn, call: ResolvedCall & { ref: string }): Promise<string | undefined> {
  for (const phase of TOOL_PHASES) {
    const { denials } = await runHooks(turn, phase, call);
    if (denials.length) return denials.map(({ reason }) => reason).join('\n');
  }
  return undefined;
}

/** Returns every denial of the first phase that objects. A message objects too: it clears the state's `answer`. */
export async function judgeAnswer(turn: Turn): Promise<Denial[]> {
  for (const phase of ANSWER_PHASES) {
    const { denials } = await runHooks(turn, phase);
    if (denials.length || turn.recorder.state.answer === undefined) return denials;
  }
  return [];
}
