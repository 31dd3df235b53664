// The event by which compaction tells the file tools what the model can no longer see.
import * as z from 'zod';
import { defineEvent } from './feature.ts';

/** `path` is absolute. The lines that the model could see lay from `first` to `last`. */
const droppedFile = z.object({ path: z.string(), first: z.number(), last: z.number() });
export type DroppedFile = z.infer<typeof droppedFile>;

/** The files whose text has just left the context. */
export const filesDropped = defineEvent('compaction/files-dropped', z.array(droppedFile));
