// The `web_search` tool: lists the pages that the user's search service finds.

import * as z from 'zod';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { parseRules } from '../../core/rules.ts';
import { defineTool, failed, type Tool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { outputByteLimit } from '../../util/output.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import { isHostRestricted } from '../../workspace/sandbox/hosts.ts';
import { requestSearch } from './search-request.ts';
import { type ConfiguredSearch, MAX_SEARCH_RESULTS, type SearchHit, type SearchReply } from './search-services.ts';

/** Brave takes no longer a query. */
const MAX_QUERY_CHARS = 400;
const MAX_TITLE_CHARS = 200;
const MAX_SNIPPET_CHARS = 800;
const MAX_URL_CHARS = 2000;

const NO_SERVICE =
  'There is no web search: no search service is configured. The user can set SEARXNG_URL, BRAVE_API_KEY or TAVILY_API_KEY. Use fetch on addresses that you know, and say that you could not search.';

export const createSearchTool = (configured: ConfiguredSearch | undefined): Tool =>
  defineTool({
    name: 'web_search',
    description: configured
      ? 'Search the web (the internet) for pages. Gives the title, URL and an excerpt of each; fetch reads a whole one.'
      : NO_SERVICE,
    input: z.object({ query: z.string().trim().min(1).max(MAX_QUERY_CHARS) }),
    example: { query: 'node.js long-term support schedule' },
    deferred: true,
    readOnly: true,
    isOutside: true,
    timeout: 45,

    async run({ query }, context) {
      if (!configured) return failed(NO_SERVICE);
      const reply = await requestSearch(configured, query, context.host, context.signal);
      return 'hits' in reply ? formatReply(reply, context) : reply;
    },
  });

function formatReply({ hits, failedEngines = [] }: SearchReply, { run }: ToolContext): ToolResult {
  const engines = oneLine(formatList(failedEngines, 5), 300);
  const pages = uniqueWebPages(hits);
  // SearXNG answers 200 even if all its engines have failed, which must not pass for "there is no such page".
  if (!pages.length && engines)
    return { ...failed(`The search found nothing, and these engines failed: ${engines}.`), isTransient: true };

  const deniedHosts = parseRules(run.settings.deny as string[] | undefined)
    .filter(({ kind }) => kind === 'host')
    .map(({ pattern }) => pattern);
  const allowed = pages.filter(({ url }) => {
    const { hostname, port, protocol } = new URL(url);
    return !isHostRestricted(deniedHosts, hostname, Number(port) || (protocol === 'https:' ? 443 : 80));
  });

  // Only a result that the model sees counts as a source, so the list is cut here, between results.
  let room = outputByteLimit(run, MAX_EXCERPT_BYTES);
  const shown = allowed
    .slice(0, MAX_SEARCH_RESULTS)
    .map((hit, index) => ({ url: hit.url, text: formatHit(hit, index + 1) }))
    .filter(({ text }, index) => {
      room -= Buffer.byteLength(text);
      return index === 0 || room > 0;
    });
  const parts = shown.length ? shown.map(({ text }) => text) : ['No results. Try other words.'];
  const deniedCount = pages.length - allowed.length;
  if (deniedCount) parts.push(`[Left out: ${pluralize(deniedCount, 'result')} from hosts that the user's rules deny.]`);
  return { text: parts.join('\n\n'), sources: shown.map(({ url }) => url) };
}

/** The hits that have a web address, each address once and in its standard form. */
function uniqueWebPages(hits: SearchHit[]): SearchHit[] {
  const byUrl = new Map<string, SearchHit>();
  for (const hit of hits) {
    const url = URL.canParse(hit.url) ? new URL(hit.url).href : '';
    if (/^https?:/.test(url) && url.length <= MAX_URL_CHARS && !byUrl.has(url)) byUrl.set(url, { ...hit, url });
  }
  return [...byUrl.values()];
}

/** Each field takes one line, so that a page's text cannot pose as a further result. */
const formatHit = ({ url, title, snippet }: SearchHit, number: number): string =>
  [`${number}. ${oneLine(title, MAX_TITLE_CHARS)}`, `   ${url}`, `   ${oneLine(snippet, MAX_SNIPPET_CHARS)}`]
    .join('\n')
    .trimEnd();
