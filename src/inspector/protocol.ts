// What the page may ask the inspector to do.
import * as z from 'zod';

/** The words go on a command line. */
const words = z.string().trim().max(30_000).optional();
const step = z.int().nonnegative();

export const action = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('answer'),
    run: z.string(),
    ref: z.string(),
    isAllowed: z.boolean(),
    isAlways: z.boolean().optional(),
    reason: words,
  }),
  z.object({ kind: z.literal('say'), words }),
  z.object({ kind: z.literal('cancel') }),
  z.object({ kind: z.literal('rollback'), step, force: z.boolean().optional() }),
  z.object({ kind: z.literal('fork'), step, into: z.string().trim().min(1), words, model: words }),
]);
export type Action = z.infer<typeof action>;

/** `open` names a run to turn to, and `conflicts` what stood in the way of a rollback. */
export type Done = { text: string; open?: string; conflicts?: string[] };
