import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { defineTool } from '../../src/index.ts';
import { call } from '../../src/testing.ts';
import { markdownOf } from '../../src/tools/web/markdown.ts';
import { bash, project, steps, times } from '../support/project.ts';
import { serve, withLoopback } from '../support/server.ts';

const get = (url, page = undefined) => call('fetch', { url, page });
const html = (response, body, type = 'text/html') => response.writeHead(200, { 'content-type': type }).end(body);
const texts = ({ results }) => results.map(({ text }) => text);

test('HTML becomes Markdown, with whole links, tables and code, and its menu last', () => {
  const page = `<title>Shop</title><style>a{}</style><nav><a href="/">Home</a></nav><svg/><input title="a <script> tag"><h1>Prices</h1><script>let a = "<p>"</script>
    <p>See <a href="b?x=1">snake_case</a>.</p><p hidden>Secret</p><pre>a\n  b</pre>
    <table><thead><tr><th>Plan</th><th></th><th>Cost</th></tr></thead><tbody><tr><td><p>A|B</p></td><td></td><td>5</td></tr></tbody></table>`;
  expect(markdownOf(page, 'https://shop.example/a/')).toBe(
    'Title: Shop\n\n# Prices\n\nSee [snake_case](https://shop.example/a/b?x=1).\n\n```\na\n  b\n```\n\n| Plan |  | Cost |\n|---|---|---|\n| A\\|B |  | 5 |\n\n[Home](https://shop.example/)',
  );
});

describe('fetch', () => {
  test('names the source after redirects, and gives a long page in pages of one download', async () => {
    const lines = times(2000, (n) => `Zeile ${n} größer`);
    const { url, hits } = await serve((request, response) =>
      request.url === '/old'
        ? response.writeHead(301, { location: '/new' }).end()
        : html(
            response,
            Buffer.from(lines.map((line) => `<p>${line}</p>`).join(''), 'latin1'),
            'text/html; charset=iso-8859-1',
          ),
    );
    const pages = texts(await withLoopback(project()).run(steps(times(4, (page) => get(`${url}/old`, page)))));
    expect(pages[0]).toMatch(new RegExp(`^Source: ${url}/new\\n.*\\[Page 1 of 3\\. Go on with page 2\\.\\]$`, 's'));
    expect([pages.join('\n').match(/^Zeile.*/gm), pages[3], hits]).toEqual([
      lines,
      expect.stringContaining('only 3 pages'),
      ['/old', '/new'],
    ]);
  });

  test('saves an office document, and lets only HTML name its own charset', async () => {
    const source = 'größer = "charset=iso-8859-1"';
    const { url } = await serve((request, response) =>
      request.url === '/a.docx'
        ? html(response, 'PK', 'application/vnd.openxmlformats-officedocument.wordprocessingml.document')
        : html(response, source, request.url === '/a.py' ? 'text/plain' : 'application/ld+json; profile=x'),
    );
    const run = await withLoopback(project()).run(
      steps(['a.docx', 'a.py', 'a.json'].map((name) => get(`${url}/${name}`))),
    );
    expect(texts(run)).toEqual(['saved as', source, source].map((text) => expect.stringContaining(text)));
  });

  test.each(['auto', 'read-only'])('keeps to the host rules in %s, on redirects too', async (mode) => {
    const closed = await serve((_, response) => response.end('secret'));
    const open = await serve((request, response) =>
      response.writeHead(302, { location: request.url === '/file' ? 'file:///a' : closed.url }).end(),
    );
    const script = [get(closed.url), get(open.url), get(`${open.url}/file`)];
    const [direct, redirected, file] = texts(
      await project({}, mode).run(steps(script), { settings: { allowHost: [open.host] } }),
    );
    expect([direct, redirected, file]).toEqual(
      [`--allow-host ${closed.host}`, `--allow-host ${closed.host}`, 'Only an http'].map((each) =>
        expect.stringContaining(each),
      ),
    );
    expect([open.hits.length, closed.hits]).toEqual([2, []]);
  });

  test('tries again what may pass, and then from the cache until the run has acted', async () => {
    const { url, hits } = await serve((request, response, number) =>
      response.writeHead(request.url === '/gone' ? 404 : number < 2 ? 503 : 200).end(`v${number}`),
    );
    const [first, second, , third] = texts(
      await withLoopback(project()).run(steps([get(url), get(url), bash('true'), get(url), get(`${url}/gone`)])),
    );
    expect([first, second, third]).toEqual(
      [/v2$/, /v2\n\[From the same call/, /v3$/].map((each) => expect.stringMatching(each)),
    );
    expect(hits).toEqual(['/', '/', '/', '/gone']);
  });

  test('that keeps failing goes to the fallback, if that is allowed, and is otherwise reported as missing', async () => {
    const { url } = await serve((request) => request.socket.destroy());
    const mirror = (readOnly) =>
      defineTool({
        name: 'mirror',
        description: 'A.',
        input: z.object({ url: z.string() }),
        readOnly,
        timeout: 5,
        run: () => 'A copy.',
      });
    const attempt = (readOnly, more = {}) =>
      withLoopback(project()).run(steps([get(url)]), {
        tools: [mirror(readOnly)],
        settings: { toolRetries: 0, fallbackTool: ['fetch=mirror'], ...more },
      });
    expect(texts(await attempt(true))).toEqual(['[fetch failed, so this is from mirror.]\nA copy.']);
    for (const run of [await attempt(false), await attempt(true, { deny: ['mirror'] })]) {
      expect(texts(run)[0]).toMatch(/could not be reached.*mirror failed too.*This data is missing/s);
      expect(run.report.findings['outside-calls']).toEqual([`fetch ${url}`]);
    }
  });
});
