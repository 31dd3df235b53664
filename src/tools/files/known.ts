// What the model knows of the files, so that it never overwrites what it has not seen.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

/** A file as the model last read or wrote it. `unreadFrom` is the first line that it has not been shown, if any. */
const sight = z.object({ digest: z.string(), unreadFrom: z.number().optional() });
export type Sight = z.infer<typeof sight>;

export interface Known {
  /** By real path. */
  sights: Record<string, Sight>;
  /** The last change that was refused for its syntax. Sent again, it is made. */
  refused?: string;
}

export const seen = defineEvent(
  'files/seen',
  sight.extend({ path: z.string(), lines: z.tuple([z.number(), z.number(), z.number()]).optional() }),
);
export const refused = defineEvent('files/refused', z.object({ change: z.string() }));

/** After lines `first` to `last` of `total` have been shown. Pages add up while the file stays the same. */
export function afterPage(
  before: Sight | undefined,
  digest: string,
  [first, last, total]: [number, number, number],
): Sight {
  const from = before?.digest === digest ? before.unreadFrom : 1;
  if (from === undefined) return { digest };
  const next = first <= from ? Math.max(from, last + 1) : from;
  return next > total ? { digest } : { digest, unreadFrom: next };
}
