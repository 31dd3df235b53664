// What the rest of Longrein may know of compaction.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

/** The absolute paths of the files whose text has just left the context. */
export const filesDropped = defineEvent('compaction/files-dropped', z.array(z.string()));
