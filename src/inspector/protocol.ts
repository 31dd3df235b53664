// The actions that the page can ask the inspector's server to take.
import * as z from 'zod';

/** The length is limited because the text is passed on a command line. */
const argumentText = z.string().trim().max(30_000).optional();
const step = z.int().nonnegative();

export const actionSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('answer'),
    run: z.string(),
    ref: z.string(),
    isAllowed: z.boolean(),
    isAlways: z.boolean().optional(),
    reason: argumentText,
  }),
  z.object({ kind: z.literal('say'), words: argumentText }),
  z.object({ kind: z.literal('send-back'), task: z.string(), words: z.string().trim().min(1).max(30_000) }),
  z.object({ kind: z.literal('cancel') }),
  z.object({ kind: z.literal('rollback'), step, force: z.boolean().optional() }),
  z.object({ kind: z.literal('fork'), step, into: z.string().trim().min(1), words: argumentText, model: argumentText }),
]);
export type InspectorAction = z.infer<typeof actionSchema>;

/** `open` is the id of a run that the page should show next. `conflicts` lists the files that prevented a rollback. */
export type InspectorActionResult = { text: string; open?: string; conflicts?: string[] };
