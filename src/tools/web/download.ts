// Downloads one URL, and applies the host rules to it and to each redirect.

import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import { failed, type ToolResult } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { formatBytes, oneLine } from '../../util/text.ts';

const MAX_REDIRECTS = 10;
const MAX_DOWNLOAD_BYTES = 20e6;
const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'user-agent': 'Mozilla/5.0 (compatible; Longrein)',
};
const LOCAL_SERVER_HINT =
  ' A server that you started is inside the sandbox: reach it with the browser tool, or with curl.';

export type Download = { url: string; type: string; bytes: Buffer };

export async function download(address: string, host: Host, signal: AbortSignal): Promise<Download | ToolResult> {
  const { workspace } = host;
  const { http } = servicesOf(host);
  let url = /^[a-z][\w+-]*:(?!\d)/i.test(address) ? address : `https://${address}`;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const redirected = redirects ? `It redirects to ${url}. ` : '';
    const target = URL.canParse(url) ? new URL(url) : undefined;
    if (!target || !/^https?:$/.test(target.protocol) || target.username)
      return failed(`${redirected}Only an http or https URL without a password can be fetched.`);
    const refusal = workspace.denyReason(target);
    const isLocal = workspace.sandbox && /^(?:localhost|127\.|0\.0\.0\.0|\[::1\])/.test(target.hostname);
    if (refusal) return failed(`${redirected}${refusal}${isLocal ? `.${LOCAL_SERVER_HINT}` : ''}`);

    try {
      const response = await http(target, { redirect: 'manual', headers: HEADERS, signal });
      const isRedirect = response.status >= 300 && response.status < 400;
      const location = isRedirect ? response.headers.get('location') : null;
      if (!location) return await readBody(response, target.href);
      await response.body?.cancel();
      url = URL.canParse(location, url) ? new URL(location, url).href : location;
    } catch (error) {
      signal.throwIfAborted();
      const cause = error instanceof Error && error.cause ? error.cause : error;
      return {
        ...failed(`${url} could not be reached: ${messageOf(cause) || 'the connection failed'}.`),
        isTransient: true,
      };
    }
  }
  return failed(`${address} redirects over ${MAX_REDIRECTS} times.`);
}

async function readBody({ ok, status, headers, body }: Response, url: string): Promise<Download | ToolResult> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_DOWNLOAD_BYTES)
      return failed(`${url} is larger than ${formatBytes(MAX_DOWNLOAD_BYTES)}. Download it with curl.`);
  }
  const bytes = Buffer.concat(chunks);
  if (ok) return { url, bytes, type: headers.get('content-type')?.toLowerCase() ?? '' };
  const excerpt = oneLine(
    bytes.toString('utf8', 0, 4000).replace(/<(style|script)[\s\S]*?(?:<\/\1>|$)|<[^>]*>?/gi, ' '),
    200,
  );
  return {
    ...failed(`${url} answered ${status}. ${excerpt}`.trim()),
    isTransient: status >= 500 || status === 429 || status === 408,
  };
}
