// What `fetch` and `web_search` share: reading a bounded reply, and describing a failure.

import { failed, type ToolResult } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';

export const USER_AGENT = 'Mozilla/5.0 (compatible; Longrein)';

export const isTransientStatus = (status: number): boolean => status >= 500 || status === 429 || status === 408;

/** Returns undefined if the body is larger than `maxBytes`. */
export async function readBytes({ body }: Response, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > maxBytes) return undefined;
  }
  return Buffer.concat(chunks);
}

/** The first words of an error page, without its markup. */
export const textExcerpt = (page: string): string =>
  oneLine(page.slice(0, 4000).replace(/<(style|script)[\s\S]*?(?:<\/\1>|$)|<[^>]*>?/gi, ' '), 200);

export function unreachable(what: string, error: unknown): ToolResult {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return {
    ...failed(`${what} could not be reached: ${messageOf(cause) || 'the connection failed'}.`),
    isTransient: true,
  };
}
