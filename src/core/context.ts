// What the model sees of a run, and how a compaction rewrites it.

import type { JsonObject } from '../util/json.ts';
import type { CallResult } from './events.ts';
import type { ReplyPart, StoredImage } from './model.ts';

export interface Call {
  /** Names the call, and its stored output, within the run. */
  ref: string;
  name: string;
  arguments: string;
  /** What the call was taken to mean, once it has started. */
  started?: { tool: string; input: JsonObject; readOnly: boolean };
  result?: CallResult;
  isMasked?: boolean;
}

/** One reply of the model. Each call holds its own result, so that a compaction cannot separate the two. */
export interface StepEntry {
  kind: 'step';
  step: number;
  model: string;
  /** The reply as the model wrote it. `calls` has the same calls as they are now sent, which masking may have shortened. */
  parts: ReplyPart[];
  calls: Call[];
  /** A compaction has changed the context before this reply, so a provider may refuse the reply's signatures. */
  isRebased?: boolean;
}

export interface MessageEntry {
  kind: 'message';
  ref: string;
  from: string;
  text: string;
  images?: StoredImage[];
  /** The number of the first request that held this message. Neighbours with the same number are sent as one message. */
  request: number;
  isMasked?: boolean;
}

export type ContextEntry = StepEntry | MessageEntry;

export interface Note {
  from: string;
  text: string;
}

/** The shorter text that masks a call's result or arguments, or a message. A `partial` mask may be replaced by a shorter one. */
export interface OutputMask {
  ref: string;
  text?: string;
  arguments?: string;
  partial?: boolean;
}

export interface Compaction {
  /** The masks. The key is stored, and so keeps this name. */
  folds: OutputMask[];
  /** The refs of notes that are out of date. */
  drops: string[];
  /** The milestones replace the steps up to `through`, and the notes among them. The user's messages stay. */
  summary?: {
    through: number;
    milestones: string[];
    /** Details that were extracted without a model. They follow the milestones. */
    facts?: string;
    /** The steps up to `through` that stay all the same, since they show text that is still needed. */
    keptSteps?: number[];
  };
  /** The pinned texts that would otherwise be out of view. */
  pinned: Note[];
}

/**
 * Values of `request` for what a summary puts first. The head (pinned texts and the user's messages) is a message apart
 * from the milestones: it stays the same from one summary to the next, and so stays in the provider's cache.
 */
const HEAD = 0;
const MILESTONES = -1;

/** Returns the new context, and leaves `context` unchanged. `request` is the number of the next request. */
export function applyCompaction(
  context: readonly ContextEntry[],
  { folds, drops, summary, pinned }: Compaction,
  request: number,
): ContextEntry[] {
  const byRef = new Map(folds.map((fold) => [fold.ref, fold]));
  const cut = summary
    ? context.findLastIndex((entry) => entry.kind === 'step' && entry.step <= summary.through) + 1
    : 0;
  const kept = context
    .filter((entry, index) => index >= cut || (entry.kind === 'step' && summary?.keptSteps?.includes(entry.step)))
    .filter((entry) => entry.kind === 'step' || !drops.includes(entry.ref))
    .map((entry) => withMasks(entry, byRef));
  const note =
    (number: number) =>
    (each: Note, index = 0): MessageEntry => ({
      kind: 'message',
      ref: number > HEAD ? `p${number}-${index}` : '',
      ...each,
      request: number,
    });
  if (!summary) return [...kept, ...pinned.map(note(request))];

  const next = kept[0]?.kind === 'message' ? kept[0].request : MILESTONES;
  const milestones: MessageEntry = {
    kind: 'message',
    ref: '',
    from: 'summary',
    text: [...summary.milestones, summary.facts ?? []].flat().join('\n\n'),
    request: next,
  };
  return [...pinned.map(note(HEAD)), ...keptUserMessages(context.slice(0, cut)), milestones, ...kept];
}

function withMasks(entry: ContextEntry, folds: Map<string, OutputMask>): ContextEntry {
  if (entry.kind === 'message') {
    const text = folds.get(entry.ref)?.text;
    return text === undefined ? entry : { ...entry, text, isMasked: true };
  }
  const calls = entry.calls.map((call): Call => {
    const fold = folds.get(call.ref);
    if (!fold || !call.result) return call;
    const result = fold.text === undefined ? call.result : { status: call.result.status, text: fold.text };
    return { ...call, arguments: fold.arguments ?? call.arguments, result, isMasked: !fold.partial };
  });
  return { ...entry, calls, isRebased: true };
}

/** The user's messages among the summarised entries. Each is moved to the head, so it says after which step it came. */
function keptUserMessages(dropped: readonly ContextEntry[]): MessageEntry[] {
  let step = 0;
  return dropped.flatMap((entry) => {
    if (entry.kind === 'step') step = entry.step;
    if (entry.kind === 'step' || entry.from !== 'user') return [];
    return [{ ...entry, text: step ? `(After step ${step}:) ${entry.text}` : entry.text, request: HEAD }];
  });
}

/** The number of the event that began a turn, and how many steps came before it. */
export interface TurnStart {
  seq: number;
  steps: number;
}

/** The senders of notes that describe the run's surroundings. They say each thing once, so their notes outlast a dropped turn. */
const STANDING_NOTES = [
  'environment',
  'instructions',
  'memory',
  'conversation',
  'briefing',
  'sandbox',
  'setup',
  'start-app',
  'strategy',
];

/** The context without the messages and steps since `start`. */
export function withoutTurn(context: readonly ContextEntry[], start: TurnStart): ContextEntry[] {
  return context.filter((entry) => {
    if (entry.kind === 'step') return entry.step <= start.steps;
    const isInTurn = entry.ref.startsWith('m') && Number(entry.ref.slice(1)) > start.seq;
    return !isInTurn || STANDING_NOTES.includes(entry.from);
  });
}
