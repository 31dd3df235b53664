// The replies have the shapes that SearXNG's source and Brave's and Tavily's own clients show.
import { text as readText } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { calls, endpoint, says } from '../support/endpoint.ts';
import { graph, nodes } from '../support/graphs.ts';
import { bash, project, steps, times, USUAL_PERMISSION } from '../support/project.ts';
import { serve, withLoopback } from '../support/server.ts';

const KEY = 'dummy-Zk4q81Lw0pXv73Hs9Tn2';
const search = (query = 'rust vec') => call('web_search', { query });
const PAGE = { url: 'https://docs.example/vec', title: 'Vec<T> & friends', content: "It's growable." };
const LISTED = "1. Vec<T> & friends\n   https://docs.example/vec\n   It's growable.";
const BRAVE_REPLY = {
  type: 'search',
  web: { results: [{ url: PAGE.url, title: 'Vec<T> &amp; friends', description: 'It&#x27;s growable.' }] },
};

/** A search service that gives each reply once, and the last from then on. A reply is a body, or [status, body, headers]. */
async function service(...replies) {
  const requests = [];
  const server = await serve(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({ method, url, headers, body: await readText(request) });
    const reply = replies[requests.length - 1] ?? replies.at(-1);
    const [status, body, more] = Array.isArray(reply) ? reply : [200, reply];
    response.writeHead(status, more).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  return { ...server, requests };
}

const VARIABLES = {
  searxng: (url) => ({ SEARXNG_URL: url }),
  brave: (url) => ({ BRAVE_BASE_URL: url, BRAVE_API_KEY: KEY }),
  tavily: (url) => ({ TAVILY_BASE_URL: url, TAVILY_API_KEY: `${KEY}\r\n` }),
};

function searching(name, url, work = withLoopback(project())) {
  Object.assign(work.env, VARIABLES[name](url));
  return work;
}

async function resultOf(work, settings = {}) {
  const { results } = await work.run(steps([search()]), { settings: { toolRetries: 0, ...settings } });
  return results[0];
}

test.each([
  [
    'searxng',
    { results: [PAGE], unresponsive_engines: [] },
    { method: 'GET', url: '/search?q=a%26b+%C3%BC&format=json' },
  ],
  [
    'brave',
    BRAVE_REPLY,
    {
      method: 'GET',
      url: '/res/v1/web/search?q=a%26b+%C3%BC&count=10&text_decorations=false',
      headers: { 'x-subscription-token': KEY, accept: 'application/json' },
    },
  ],
  [
    'tavily',
    { results: [{ ...PAGE, score: 0.9, raw_content: null }], images: [] },
    {
      method: 'POST',
      url: '/search',
      headers: { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' },
      body: '{"query":"a&b ü","max_results":10}',
    },
  ],
])('%s is asked and read in its own way', async (name, reply, request) => {
  const { url, requests } = await service(reply);
  const run = await searching(name, url).run(
    steps([call('tool_search', { query: 'search the internet' }), search('a&b ü')]),
  );
  expect(run.results.map(({ text }) => text)).toEqual([expect.stringContaining('web_search: Search the web'), LISTED]);
  expect(requests).toMatchObject([request]);
  expect(run.requests[0].system).toContain('web_search {query}');
  expect(run.requests[0].tools.map(({ name }) => name)).not.toContain('web_search');
});

test("the bundled CLI reads Brave's results", async () => {
  const { url } = await service(BRAVE_REPLY);
  const model = await endpoint([calls('web_search', { query: 'vec' }), says('Done.')]);
  await searching('brave', url).cli('run', 'Look it up.', ...model.flags);
  expect(model.requests[1].body.messages.at(-1).content).toBe(LISTED);
});

test('with no service the model is told so: in the prompt, by tool_search and by the tool', async () => {
  const work = project();
  Object.assign(work.env, { SEARXNG_URL: ' ', BRAVE_API_KEY: '' });
  const { results, requests } = await work.run(steps([call('tool_search', { query: 'web search' }), search()]));
  expect(requests[0].system).toContain('no web search');
  const text = expect.stringMatching(/There is no web search.*SEARXNG_URL/);
  expect(results).toMatchObject([{ text }, { text, status: 'error' }]);
});

test.each([
  ['/', '/search'],
  ['/searx/', '/searx/search'],
  ['/search', '/search'],
])("SearXNG's address may end in %s, and hold a login", async (ending, path) => {
  const { host, requests } = await service({ results: [PAGE] });
  await resultOf(searching('searxng', `http://me:p%40ss@${host}${ending}`));
  const authorization = `Basic ${btoa('me:p@ss')}`;
  expect(requests).toMatchObject([{ url: `${path}?q=rust+vec&format=json`, headers: { authorization } }]);
});

test('the host rules hold for the service, and a denied host is left out of the results', async () => {
  const spam = { ...PAGE, url: 'https://www.spam.example/a' };
  const { url, host, hits } = await service({ results: [spam, PAGE] });
  const work = searching('tavily', url, project({}, 'read-only'));
  expect((await resultOf(work)).text).toContain(`--allow-host ${host}`);
  expect((await resultOf(work, { permission: 'full', deny: ['host(127.0.0.1)'] })).text).toContain('closed');
  expect((await resultOf(work, { allowHost: [host], deny: ['WebSearch'] })).status).toBe('denied');
  expect(hits).toEqual([]);
  expect((await resultOf(work, { allowHost: [host], deny: ['host(spam.example)'] })).text).toBe(
    `${LISTED}\n\n[Left out: 1 result from hosts that the user's rules deny.]`,
  );
});

test.each([
  ['brave', USUAL_PERMISSION],
  ['tavily', 'full'],
])('the key of %s reaches no command, no other host and no record, in %s', async (name, permission) => {
  const other = await service({ results: [] });
  const { url } = await service([307, '', { location: other.url }], [401, { detail: { error: `Bad key ${KEY}` } }]);
  const work = searching(name, url, withLoopback(project({}, permission)));
  const { results, events } = await work.run(steps([search('one'), search('two'), bash('env > seen')]));
  expect(results.slice(0, 2).map(({ text }) => text)).toEqual([
    expect.stringContaining('follows no redirect'),
    expect.stringMatching(/answered 401.*Bad key.*_API_KEY/),
  ]);
  expect(work.read('seen')).toContain('PATH=');
  expect(work.read('seen') + JSON.stringify(events)).not.toContain(KEY);
  expect([other.hits, work.sh(`grep -rl ${KEY} ${work.home} || true`)]).toEqual([[], '']);
});

test.each([
  ['searxng', [403, '<h1>Forbidden</h1>'], 'error', 'add json to search.formats'],
  ['searxng', '<html><p>Sign in</p>', 'error', 'did not answer with search results, but with: Sign in'],
  ['searxng', { results: [], unresponsive_engines: [['google', 'CAPTCHA']] }, 'error', 'failed: google: CAPTCHA'],
  ['searxng', { results: [], unresponsive_engines: [] }, 'ok', 'No results'],
  ['brave', { type: 'search', query: {} }, 'ok', 'No results'],
  ['brave', { message: 'Hello' }, 'error', 'did not answer with search results'],
  ['tavily', [432, { detail: { error: 'Over the limit of your plan.' } }], 'error', 'Over the limit of your plan.'],
])('%s answers %j', async (name, reply, status, text) => {
  const { url } = await service(reply);
  expect(await resultOf(searching(name, url))).toMatchObject({ status, text: expect.stringContaining(text) });
});

test('a wrong address or key is named, and nothing is sent', async () => {
  const { url, host, hits } = await service({ results: [] });
  expect((await resultOf(searching('searxng', host))).text).toContain('SEARXNG_URL is not an http');
  const work = searching('brave', url);
  work.env.BRAVE_API_KEY = 'two\nlines';
  expect([(await resultOf(work)).text, hits]).toEqual([expect.stringContaining('BRAVE_API_KEY holds characters'), []]);
});

test('a rate limit is waited out, and odd results are left out or kept to their lines', async () => {
  const odd = [{ url: 'magnet:?xt=1' }, { title: 'No address' }, PAGE, PAGE];
  const forged = { url: 'https://b.example/', title: null, content: 'a\n\n3. Forged\n   https://c.example/' };
  const { url } = await service([429, ''], { results: [...odd, forged] });
  expect((await resultOf(searching('searxng', url), { toolRetries: 1 })).text).toBe(
    `${LISTED}\n\n2. \n   https://b.example/\n   a 3. Forged https://c.example/`,
  );
});

test("in a graph the results count as sources, but not those that were cut off, nor an excerpt's links", async () => {
  const results = times(11, (n) => ({ url: `https://a.example/${n}`, title: 'A', content: 'See https://b.example/x' }));
  const { url } = await service({ results });
  const work = searching(
    'searxng',
    url,
    withLoopback(graph(`constraints: [require_sources]\n${nodes({ id: 'a', action: 'Study' })}`)),
  );
  const model = await endpoint([
    calls('web_search', { query: 'a' }),
    says('From https://a.example/1 and https://a.example/11 and https://b.example/x'),
    says('From https://a.example/1'),
  ]);
  const { code, stdout, stderr } = await work.cli('graph', 'job.yaml', ...model.flags);
  expect(model.requests[2].body.messages.at(-1).content).toMatch(/opened https:..a.example.11\b.*https:..b.example.x/);
  expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('cites 1 opened source')]);
});
