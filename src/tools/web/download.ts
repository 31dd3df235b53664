// Downloads one URL, and applies the host rules to it and to each redirect.

import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import { failed, type ToolResult } from '../../core/tool.ts';
import { formatBytes } from '../../util/text.ts';
import { isTransientStatus, readBytes, textExcerpt, USER_AGENT, unreachable } from './http.ts';

const MAX_REDIRECTS = 10;
const MAX_DOWNLOAD_BYTES = 20e6;
const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'user-agent': USER_AGENT,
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
    const refusal = await workspace.denyReason(target);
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
      return unreachable(url, error);
    }
  }
  return failed(`${address} redirects over ${MAX_REDIRECTS} times.`);
}

async function readBody(response: Response, url: string): Promise<Download | ToolResult> {
  const { ok, status, headers } = response;
  const bytes = await readBytes(response, MAX_DOWNLOAD_BYTES);
  if (!bytes) return failed(`${url} is larger than ${formatBytes(MAX_DOWNLOAD_BYTES)}. Download it with curl.`);
  if (ok) return { url, bytes, type: headers.get('content-type')?.toLowerCase() ?? '' };
  return {
    ...failed(`${url} answered ${status}. ${textExcerpt(bytes.toString())}`.trim()),
    isTransient: isTransientStatus(status),
  };
}
