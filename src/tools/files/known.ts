// What the model knows of the files, so that it never overwrites what it has not seen.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

export interface Known {
  /** Of each file as the model last read or wrote it, by real path. */
  digests: Record<string, string>;
  /** The last change that was refused for its syntax. Sent again, it is made. */
  refused?: string;
}

export const seen = defineEvent('files/seen', z.object({ path: z.string(), digest: z.string() }));
export const refused = defineEvent('files/refused', z.object({ change: z.string() }));
