// The state of the file tools: which version of each file the model has seen, so that it never overwrites unseen text.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

/** A file as the model last read or wrote it. `unreadFrom` is the first line that it has not been shown, if any. */
const seenFileSchema = z.object({ digest: z.string(), unreadFrom: z.number().optional() });
export type SeenFile = z.infer<typeof seenFileSchema>;

export interface FilesState {
  /** By real path. A file is out of view if a compaction has dropped all of its text. */
  seenFiles: Record<string, SeenFile & { isOutOfView?: boolean }>;
  /** The last change that was refused for a syntax error. If the model sends the same change again, it is applied. */
  refusedChange?: string;
}

/** `lines` is set when one page was read: its first line, its last line, and the number of lines in the file. */
export const fileSeen = defineEvent(
  'files/seen',
  seenFileSchema.extend({ path: z.string(), lines: z.tuple([z.number(), z.number(), z.number()]).optional() }),
);
export const changeRefused = defineEvent('files/refused', z.object({ change: z.string() }));

/** What the model has seen of a file after one more page. Pages add up for as long as the file does not change. */
export function addSeenPage(
  before: SeenFile | undefined,
  digest: string,
  [first, last, total]: [number, number, number],
): SeenFile {
  const wasUnreadFrom = before?.digest === digest ? before.unreadFrom : 1;
  if (wasUnreadFrom === undefined) return { digest };
  // A page that leaves a gap does not count.
  const unreadFrom = first <= wasUnreadFrom ? Math.max(wasUnreadFrom, last + 1) : wasUnreadFrom;
  return unreadFrom > total ? { digest } : { digest, unreadFrom };
}
