// What compaction remembers between requests.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';

export const settings = {
  keepSteps: z
    .int()
    .positive()
    .default(10)
    .meta({ placeholder: 'N', description: 'the latest steps, whose results are not folded' }),
  compactModel: z
    .string()
    .min(1)
    .optional()
    .meta({ placeholder: 'PROVIDER/NAME', description: 'a cheaper model to write summaries' }),
};

export interface CompactionState {
  /** The steps at which they were made. */
  compactedAt: number;
  summarisedAt: number;
  pile: string[];
  /** The provider's count of the last prompt, until a compaction changes that; from then on the scale that it gave. */
  counted?: number;
  scale: number;
  /** Who has the context cached, and since when. */
  cached?: { model: string; at: number };
  /** In a row, and whether the last is still to be dealt with. */
  overflows: number;
  isOverflowing?: boolean;
  largestAccepted: number;
  /** The run has just stopped because the context could not be made to fit. */
  hadNoRoom?: boolean;
  /** Since the last summary. */
  filesChanged: string[];
  requested?: { summary?: string; keep?: string[] };
  /** The share of the window, in tenths, that the model has been told of. */
  toldTenths: number;
}

export type CompactionContext = HookContext<CompactionState, z.infer<z.ZodObject<typeof settings>>>;

export const initial: CompactionState = {
  compactedAt: 0,
  summarisedAt: 0,
  pile: [],
  scale: 1,
  overflows: 0,
  largestAccepted: 0,
  filesChanged: [],
  toldTenths: 0,
};

export const toldUsage = defineEvent('compaction/told-usage', z.object({ tenths: z.number() }));

export function reduce(own: CompactionState, event: RunEvent, { steps }: { steps: number }): CompactionState {
  if (toldUsage.is(event)) return { ...own, toldTenths: event.data.tenths };
  if ('purpose' in event && event.purpose !== 'step') return own;
  switch (event.type) {
    case 'model.asked':
      return { ...own, cached: { model: event.model, at: event.at } };
    case 'model.replied':
      return {
        ...own,
        counted: event.usage.input,
        overflows: 0,
        largestAccepted: Math.max(own.largestAccepted, event.usage.input),
      };
    case 'files.changed':
      return {
        ...own,
        filesChanged: [...new Set([...own.filesChanged, ...event.files.map(({ path }) => path)])].slice(0, 100),
      };
    case 'model.failed':
      return event.failure.kind === 'overflow' ? { ...own, overflows: own.overflows + 1, isOverflowing: true } : own;
    case 'run.ended':
      return { ...own, overflows: 0, isOverflowing: false, largestAccepted: 0, hadNoRoom: event.cause === 'overflow' };
    case 'compaction.requested':
      return { ...own, requested: { summary: event.summary, keep: event.keep } };
    case 'context.compacted': {
      const { summary, figures, after } = event;
      const toldTenths = Math.min(own.toldTenths, Math.floor((10 * after) / Number(figures.window)));
      const fresh = {
        compactedAt: steps,
        counted: undefined,
        scale: Number(figures.scale),
        isOverflowing: false,
        requested: undefined,
        toldTenths,
      };
      return { ...own, ...fresh, ...(summary && { summarisedAt: steps, pile: summary.milestones, filesChanged: [] }) };
    }
    default:
      return own;
  }
}
