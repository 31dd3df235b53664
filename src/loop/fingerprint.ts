// A short hash of a prompt. It is stored, and replays compare it, so the way it is computed must never change.
import { createHash } from 'node:crypto';
import type { Prompt } from '../core/model.ts';

export const fingerprintOf = ({ system, tools, messages }: Prompt): string =>
  createHash('sha1')
    .update(JSON.stringify([system, tools, messages]))
    .digest('base64url')
    .slice(0, 12);
