// A short name for all that a prompt holds. It is stored, so what goes into it must stay as it is.
import { createHash } from 'node:crypto';
import type { Prompt } from '../core/model.ts';

export const fingerprintOf = ({ system, tools, messages }: Prompt): string =>
  createHash('sha1')
    .update(JSON.stringify([system, tools, messages]))
    .digest('base64url')
    .slice(0, 12);
