// The search services: the variables that configure each, its request, and the results in its reply.

import * as z from 'zod';
import type { UserContext } from '../../core/user-context.ts';

export const MAX_SEARCH_RESULTS = 10;

export interface SearchHit {
  url: string;
  title: string;
  snippet: string;
}

export interface SearchReply {
  hits: SearchHit[];
  /** The engines behind the service that did not answer. */
  failedEngines?: string[];
}

export interface SearchService {
  name: string;
  /** A service with a key is configured by any of these variables, and one without by `urlVariable`. */
  keyVariables: string[];
  urlVariable: string;
  defaultUrl?: string;
  path: string;
  request(query: string, key: string): { params?: Record<string, string>; headers?: object; body?: object };
  /** Throws if the reply has another shape. */
  read(reply: unknown): SearchReply | Promise<SearchReply>;
  /** What the user can do about an error status that is peculiar to this service. */
  advice?: Record<number, string>;
}

const optionalText = z.string().catch('');
const resultSchema = z.object({
  url: optionalText,
  title: optionalText,
  content: optionalText,
  description: optionalText,
});
const resultsSchema = z.object({ results: z.array(resultSchema) });
const toHit = ({ url, title, content, description }: z.infer<typeof resultSchema>): SearchHit => ({
  url,
  title,
  snippet: content || description,
});

const searxng: SearchService = {
  name: 'SearXNG',
  keyVariables: [],
  urlVariable: 'SEARXNG_URL',
  path: '/search',
  request: (q) => ({ params: { q, format: 'json' } }),
  read(reply) {
    const schema = resultsSchema.extend({ unresponsive_engines: z.array(z.array(z.string())).catch([]) });
    const { results, unresponsive_engines } = schema.parse(reply);
    return { hits: results.map(toHit), failedEngines: unresponsive_engines.map((pair) => pair.join(': ')) };
  },
  advice: { 403: 'The user must add json to search.formats in its settings.yml.' },
};

const brave: SearchService = {
  name: 'Brave',
  keyVariables: ['BRAVE_API_KEY', 'BRAVE_SEARCH_API_KEY'],
  urlVariable: 'BRAVE_BASE_URL',
  defaultUrl: 'https://api.search.brave.com',
  path: '/res/v1/web/search',
  request: (q, key) => ({
    params: { q, count: String(MAX_SEARCH_RESULTS), text_decorations: 'false' },
    headers: { 'x-subscription-token': key },
  }),
  async read(reply) {
    // `web` is absent when nothing was found.
    const { web } = z.object({ type: z.literal('search'), web: resultsSchema.nullish() }).parse(reply);
    const { DomUtils, parseDocument } = await import('htmlparser2');
    // The texts have character references but no tags, so a "<" is text.
    const decode = (text: string): string => DomUtils.textContent(parseDocument(text.replaceAll('<', '&lt;')));
    const hits = (web?.results ?? []).map(toHit);
    return { hits: hits.map(({ url, title, snippet }) => ({ url, title: decode(title), snippet: decode(snippet) })) };
  },
};

const tavily: SearchService = {
  name: 'Tavily',
  keyVariables: ['TAVILY_API_KEY'],
  urlVariable: 'TAVILY_BASE_URL',
  defaultUrl: 'https://api.tavily.com',
  path: '/search',
  request: (query, key) => ({
    headers: { authorization: `Bearer ${key}` },
    body: { query, max_results: MAX_SEARCH_RESULTS },
  }),
  read: (reply) => ({ hits: resultsSchema.parse(reply).results.map(toHit) }),
};

const SERVICES = [searxng, brave, tavily];

export interface ConfiguredSearch {
  service: SearchService;
  /** As the user wrote it. */
  baseUrl: string;
  key?: { variable: string; value: string };
}

/** The first service that the environment configures. */
export function findSearchService(env: UserContext['env']): ConfiguredSearch | undefined {
  const read = (name: string): string => env[name]?.trim() ?? '';
  for (const service of SERVICES) {
    const baseUrl = read(service.urlVariable) || service.defaultUrl;
    const variable = service.keyVariables.find(read);
    if (baseUrl && variable) return { service, baseUrl, key: { variable, value: read(variable) } };
    if (baseUrl && !service.keyVariables.length) return { service, baseUrl };
  }
  return undefined;
}

/** Whether the variable holds a search service's key, or its address with a login. */
export const holdsSearchSecret = (name: string, value = ''): boolean =>
  SERVICES.some(
    ({ keyVariables, urlVariable }) => keyVariables.includes(name) || (name === urlVariable && value.includes('@')),
  );
