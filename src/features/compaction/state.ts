// Compaction's settings, and the state that it keeps between requests.
import * as z from 'zod';
import { type DroppedFile, filesDropped } from '../../core/dropped-files.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';
import { type CacheUse, trackCacheUse } from './cache-use.ts';
import type { Facts } from './facts.ts';
import { findRereadFile } from './working-set.ts';

const MAX_FILES_CHANGED = 100;
const MAX_REMEMBERED_FILES = 200;

export const settings = {
  keepSteps: z.int().positive().default(10).meta({
    placeholder: 'N',
    description: "the latest steps, whose results are not folded; a file's text stays three times as long",
  }),
  compactModel: z
    .string()
    .min(1)
    .optional()
    .meta({ placeholder: 'PROVIDER/NAME', description: 'a cheaper model to write summaries' }),
};

export interface CompactionState {
  compactedAtStep: number;
  summarisedAtStep: number;
  milestones: string[];
  /** The provider's count for the last request. A compaction clears it, since it no longer describes the context. */
  lastInputTokens?: number;
  /** The provider's tokens per estimated token at the last compaction, for use while `lastInputTokens` is absent. */
  scale: number;
  cache: CacheUse;
  /** How many requests in a row were too large. */
  overflows: number;
  /** The last request was too large, and nothing has been compacted since. */
  isOverflowing?: boolean;
  maxAcceptedTokens: number;
  /** The run last stopped because the context could not be made to fit. */
  stoppedOnOverflow?: boolean;
  /** The files that have changed since the last summary. */
  filesChanged: string[];
  /** The details of the steps up to the last summary. */
  facts: Facts;
  /** The files whose text a compaction has dropped. */
  droppedFiles: DroppedFile[];
  /** Those of them that the model has read again. */
  rereadFiles: string[];
  /** A request for a compaction that has not been carried out yet. */
  requested?: { summary?: string; keep?: string[] };
  /** How full the model was last told that the context window is, in tenths. */
  reportedTenths: number;
}

export type CompactionContext = HookContext<CompactionState, z.infer<z.ZodObject<typeof settings>>>;

export const initial: CompactionState = {
  compactedAtStep: 0,
  summarisedAtStep: 0,
  milestones: [],
  scale: 1,
  cache: { misses: 0 },
  overflows: 0,
  maxAcceptedTokens: 0,
  filesChanged: [],
  facts: {},
  droppedFiles: [],
  rereadFiles: [],
  reportedTenths: 0,
};

export const usageReported = defineEvent('compaction/told-usage', z.object({ tenths: z.number() }));

export const factsCollected = defineEvent('compaction/facts', z.record(z.string(), z.array(z.string())));

const withLatest = <Item>(items: Item[], added: Item[]): Item[] =>
  [...new Set([...added, ...items])].slice(0, MAX_REMEMBERED_FILES);

export function reduce(own: CompactionState, event: RunEvent, run: Readonly<RunState>): CompactionState {
  const { steps, folder } = run;
  if (factsCollected.is(event)) return { ...own, facts: event.data };
  if (filesDropped.is(event)) return { ...own, droppedFiles: withLatest(own.droppedFiles, event.data) };
  if (usageReported.is(event)) return { ...own, reportedTenths: event.data.tenths };
  if ('purpose' in event && event.purpose !== 'step') return own;
  switch (event.type) {
    case 'model.asked':
      return { ...own, cache: trackCacheUse(own.cache, event, run) };
    case 'model.replied':
      return {
        ...own,
        cache: trackCacheUse(own.cache, event, run, own.lastInputTokens),
        lastInputTokens: event.usage.input,
        overflows: 0,
        maxAcceptedTokens: Math.max(own.maxAcceptedTokens, event.usage.input),
      };
    case 'tool.started': {
      const path = findRereadFile(own.droppedFiles, folder, event);
      return path ? { ...own, rereadFiles: withLatest(own.rereadFiles, [path]) } : own;
    }
    case 'files.changed': {
      const paths = new Set([...own.filesChanged, ...event.files.map(({ path }) => path)]);
      return { ...own, filesChanged: [...paths].slice(0, MAX_FILES_CHANGED) };
    }
    case 'model.failed':
      return event.failure.kind === 'overflow' ? { ...own, overflows: own.overflows + 1, isOverflowing: true } : own;
    case 'run.resumed':
      return event.dropsLastTurn ? { ...own, lastInputTokens: undefined } : own;
    case 'run.ended':
      return {
        ...own,
        overflows: 0,
        isOverflowing: false,
        maxAcceptedTokens: 0,
        stoppedOnOverflow: event.cause === 'overflow',
      };
    case 'compaction.requested':
      return { ...own, requested: { summary: event.summary, keep: event.keep } };
    case 'context.compacted': {
      const { summary, figures, after } = event;
      const reportedTenths = Math.min(own.reportedTenths, Math.floor((10 * after) / Number(figures.window)));
      const next = {
        ...own,
        compactedAtStep: steps,
        lastInputTokens: undefined,
        scale: Number(figures.scale),
        isOverflowing: false,
        requested: undefined,
        reportedTenths,
      };
      if (!summary) return next;
      return { ...next, summarisedAtStep: steps, milestones: summary.milestones, filesChanged: [] };
    }
    default:
      return own;
  }
}
