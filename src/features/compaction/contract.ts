// What the rest of Longrein may know of compaction.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

/** `path` is absolute. The lines that the model could see lay from `first` to `last`. */
const droppedFile = z.object({ path: z.string(), first: z.number(), last: z.number() });
export type DroppedFile = z.infer<typeof droppedFile>;

/** The files whose text has just left the context. */
export const filesDropped = defineEvent('compaction/files-dropped', z.array(droppedFile));
