// Masking, which needs no model: a result or a long argument becomes a line that says what it was and gives its ref.
// In events and in the text for the model, a mask is called a fold.
import type { Call, ContextEntry, MessageEntry, OutputMask, StepEntry } from '../../core/context.ts';
import { isObject, type Json, parseJson } from '../../util/json.ts';
import { findErrorLines } from '../../util/output.ts';
import { clip, estimateTokens, oneLine, pluralize } from '../../util/text.ts';
import { maskedArgument, maskedOutput, middleLeftOut } from './prompts.ts';
import { countCallTokens } from './token-count.ts';
import type { WorkingSet } from './working-set.ts';

const MAX_UNMASKED_ARGUMENT_CHARS = 200;
const MAX_UNMASKED_MESSAGE_CHARS = 1000;
const MIN_TOKENS_SAVED_PER_MASK = 20;
/** Truncation leaves about this much of a result, and is not done to save less. */
const MIN_TRUNCATED_TOKENS = 75;

interface MaskOptions {
  /** The results of this many latest steps stay, unless they are superseded or `tokensOverTarget` needs their room. */
  keepSteps: number;
  /** Estimated tokens to remove. */
  tokensOverTarget: number;
  /** If masking removes fewer tokens than this, the newest results are truncated too. */
  tokensOverLimit: number;
  /** A result or message that contains one of these texts is not masked. */
  pinned: readonly string[];
  workingSet: WorkingSet;
}

/** The order in which outputs are masked. Those up to `oldError` always are, and the others only to make room. */
const RANK = { superseded: 0, old: 1, oldError: 2, needed: 3, recent: 4, recentError: 5 };

type Mask = { fold: OutputMask; savedTokens: number };
type MaskCandidate = { rank: number; createMask(): Mask };

export function planMasks(context: readonly ContextEntry[], options: MaskOptions): OutputMask[] {
  const { tokensOverTarget, tokensOverLimit } = options;
  const candidates = findCandidates(context, options).sort((a, b) => a.rank - b.rank);
  const folds: OutputMask[] = [];
  let totalSaved = 0;
  for (const { rank, createMask } of candidates) {
    if (rank > RANK.oldError && totalSaved >= tokensOverTarget) break;
    const { fold, savedTokens } = createMask();
    if (savedTokens < MIN_TOKENS_SAVED_PER_MASK) continue;
    folds.push(fold);
    totalSaved += savedTokens;
  }
  const newestStep = context.findLast((entry) => entry.kind === 'step');
  if (newestStep && totalSaved < tokensOverLimit)
    folds.push(...truncateResults(newestStep, tokensOverTarget - totalSaved));
  return folds;
}

/** Oldest first. The newest step and the messages after it are no candidates: the model has not seen them yet. */
function findCandidates(
  context: readonly ContextEntry[],
  { keepSteps, pinned, workingSet }: MaskOptions,
): MaskCandidate[] {
  const isPinned = (text = ''): boolean => pinned.some((pinnedText) => text.includes(pinnedText));
  const laterCallKeys = new Set<string>();
  const candidates: MaskCandidate[] = [];
  let laterSteps = 0;
  for (const entry of context.toReversed()) {
    const isOld = laterSteps >= keepSteps;
    if (entry.kind === 'message') {
      if (laterSteps > 0 && isMaskableMessage(entry) && !isPinned(entry.text))
        candidates.push({ rank: isOld ? RANK.oldError : RANK.recentError, createMask: () => maskMessage(entry) });
      continue;
    }
    for (const call of entry.calls.toReversed()) {
      const key = supersedingKey(call);
      const isSuperseded = laterCallKeys.has(key) || (isOld && workingSet.outdated.has(call.ref));
      laterCallKeys.add(key);
      if (laterSteps === 0 || call.isMasked || isPinned(call.result?.text)) continue;
      const rank = isOld && workingSet.needed.has(call.ref) ? RANK.needed : rankOf(call, isOld);
      candidates.push({ rank: isSuperseded ? RANK.superseded : rank, createMask: () => maskCall(call) });
    }
    laterSteps++;
  }
  return candidates.reverse();
}

/** Only a message whose ref starts with m can be recalled. The others are summaries and copies of pinned text. */
const isMaskableMessage = ({ ref, from, isMasked, text }: MessageEntry): boolean =>
  ref.startsWith('m') && from !== 'user' && !isMasked && text.length > MAX_UNMASKED_MESSAGE_CHARS;

function rankOf({ result }: Call, isOld: boolean): number {
  if (result?.status === 'ok') return isOld ? RANK.old : RANK.recent;
  return isOld ? RANK.oldError : RANK.recentError;
}

/**
 * A later call with the same key supersedes this one. Except for `read` and `grep`, its result must be the same too.
 */
const supersedingKey = ({ name, arguments: args, started, result }: Call): string =>
  started?.tool === 'read' || started?.tool === 'grep' ? `${name} ${args}` : `${name} ${args} ${result?.text}`;

function maskCall(call: Call): Mask {
  const { ref, result = { status: 'ok', text: '' } } = call;
  const hasImages = Boolean(result.images?.length);
  const content = hasImages ? 'an image' : pluralize(result.text.split('\n').length, 'line');
  const errors = result.status === 'ok' ? [] : findErrorLines(result.text, 3);
  const description = `${describeCall(call, 40)}: ${describeStatus(call)}, ${content}`;
  const maskedText = [maskedOutput(ref, description), ...errors].join('\n');
  const text = hasImages || maskedText.length < result.text.length ? maskedText : undefined;
  const fold = { ref, text, arguments: maskArguments(call) };
  const maskedCall = {
    ...call,
    arguments: fold.arguments ?? call.arguments,
    result: { status: result.status, text: text ?? result.text },
  };
  return { fold, savedTokens: countCallTokens(call) - countCallTokens(maskedCall) };
}

function maskMessage({ ref, text }: MessageEntry): Mask {
  const maskedText = [maskedOutput(ref, oneLine(text.split('\n')[0] ?? '', 120)), ...findErrorLines(text, 3)].join(
    '\n',
  );
  return { fold: { ref, text: maskedText }, savedTokens: estimateTokens(text) - estimateTokens(maskedText) };
}

/** The call's arguments with their long strings masked, or undefined if that makes them no shorter. */
function maskArguments({ ref, arguments: args }: Call): string | undefined {
  if (args.length <= MAX_UNMASKED_ARGUMENT_CHARS) return undefined;
  const maskLongString = (_key: string, value: Json): Json =>
    typeof value === 'string' && value.length > MAX_UNMASKED_ARGUMENT_CHARS
      ? maskedArgument(clip(value, 60), ref)
      : value;
  const parsed = parseJson(args);
  const masked = JSON.stringify(isObject(parsed) ? parsed : { unreadable: args }, maskLongString);
  return masked.length < args.length ? masked : undefined;
}

export function describeCall({ name, started }: Call, maxChars: number): string {
  const { command, pattern, path, query, name: symbol, ref } = started?.input ?? {};
  return oneLine(`${started?.tool ?? name} ${command ?? pattern ?? path ?? query ?? symbol ?? ref ?? ''}`, maxChars);
}

/** The exit code of a command that failed, or else the status of the result. */
export function describeStatus({ result }: Call): string {
  if (!result) return 'not run';
  return /^\[(exit [1-9]\d*)\]$/m.exec(result.text.slice(-300))?.[1] ?? result.status;
}

/**
 * For a step whose results are too large by themselves. The longest lose their middle, down to a common length. If that
 * saves too little, images and long arguments are masked too.
 */
function truncateResults({ calls }: StepEntry, tokensToSave: number): OutputMask[] {
  const resultTokens = (call: Call): number => estimateTokens(call.result?.text ?? '');
  const savedAt = (cap: number): number => calls.reduce((sum, call) => sum + Math.max(0, resultTokens(call) - cap), 0);
  let cap = Math.max(0, ...calls.map(resultTokens));
  while (cap > MIN_TRUNCATED_TOKENS && savedAt(cap) < tokensToSave) cap *= 0.9;

  const savesTooLittle = savedAt(cap) < tokensToSave;
  return calls.flatMap((call) => {
    if (savesTooLittle && call.result?.images?.length) return [maskCall(call).fold];
    const text = resultTokens(call) > cap + MIN_TRUNCATED_TOKENS ? removeMiddle(call, cap) : undefined;
    const args = savesTooLittle ? maskArguments(call) : undefined;
    return text || args ? [{ ref: call.ref, text, arguments: args, partial: true }] : [];
  });
}

function removeMiddle({ ref, result }: Call, maxTokens: number): string {
  const text = result?.text ?? '';
  const charsPerEnd = Math.floor((text.length * maxTokens) / estimateTokens(text) / 2);
  // The cut may split a surrogate pair.
  const tail = text.slice(-charsPerEnd).replace(/^[\udc00-\udfff]/, '');
  return `${clip(text, charsPerEnd)}\n${middleLeftOut(ref)}\n${tail}`;
}
