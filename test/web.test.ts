import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { defineTool } from '../src/index.ts';
import { call } from '../src/testing.ts';
import { markdownOf } from '../src/tools/web/markdown.ts';
import { findProgram } from '../src/util/paths.ts';
import { calls, endpoint, says } from './support/endpoint.ts';
import { bash, project, steps, times } from './support/project.ts';
import { noSandbox } from './support/sandbox.ts';
import { serve } from './support/server.ts';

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
    const pages = texts(await project().run(steps(times(4, (page) => get(`${url}/old`, page)))));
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
    const run = await project().run(steps(['a.docx', 'a.py', 'a.json'].map((name) => get(`${url}/${name}`))));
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
      await project().run(steps([get(url), get(url), bash('true'), get(url), get(`${url}/gone`)])),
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
      project().run(steps([get(url)]), {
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

const APP = `require('http').createServer((request, response) => {
  if (request.url !== '/') return response.writeHead(500).end();
  response.writeHead(200, { 'content-type': 'text/html' }).end(\`<title>List</title><input aria-label="Item"><button onclick="add()">Add</button>
    <button onclick="missing()">Break</button><ul></ul><script>function add() { fetch('/save', { method: 'POST' }); console.error('unsaved');
    setTimeout(() => { document.querySelector('ul').innerHTML = '<li>Got ' + document.querySelector('input').value }, 700) }</script>\`);
}).listen(3000, '127.0.0.1', () => console.log('up'));`;

describe.skipIf(noSandbox || (!process.env.CI && !findProgram('chromium', { PATH: '/usr/bin' })))('the browser', () => {
  const browse = (action, more = {}) => call('browser', { action, ...more });

  test('works a dev server in the sandbox, and tells of errors and failed requests', async () => {
    const work = project({ 'app.js': APP }, 'auto');
    const script = [
      bash('node app.js', { background: true }),
      call('job', { id: 'c1', until: 'up' }),
      browse('open', { url: 'localhost:3000' }),
      browse('open', { url: 'localhost:3000' }),
      browse('type', { ref: 'e2', text: 'milk' }),
      browse('click', { ref: 'e3' }),
      browse('wait', { text: 'Got milk' }),
      browse('click', { ref: 'e4' }),
      browse('click', { ref: 'e99' }),
      browse('screenshot'),
      browse('evaluate', { text: 'document.title' }),
    ];
    const run = await work.run(steps(script));
    const [, , , opened, , clicked, waited, broken, stale, , title] = texts(run);
    expect(opened).toMatch(
      /^Page: http:\/\/localhost:3000\/ "List"\n.*textbox "Item" \[ref=e2\].*button "Add" \[ref=e3\]/s,
    );
    expect(clicked).toMatch(/Console error: unsaved.*Failed request: POST http:\/\/localhost:3000\/save: 500/s);
    expect([waited, broken, stale, title]).toEqual(
      ['Got milk', 'Uncaught ReferenceError: missing', 'no element e99', '"List"'].map((each) =>
        expect.stringContaining(each),
      ),
    );
    expect([run.results[9].images[0].mediaType, run.events.some(({ type }) => type === 'permissions/refused')]).toEqual(
      ['image/png', false],
    );
  });

  test('goes back inside a new window before it closes it', async () => {
    const { url } = await serve((request, response) =>
      html(response, request.url === '/' ? '<a href="/new" target="_blank">New</a>' : '<p>New</p>'),
    );
    const script = [
      browse('open', { url }),
      browse('evaluate', { text: 'document.querySelector("a").click()' }),
      browse('wait', { seconds: 0.5 }),
      browse('evaluate', { text: 'history.pushState(0, "", "/deeper")' }),
      browse('back'),
      browse('back'),
    ];
    const pages = texts(await project().run(steps(script))).map((text) => /Page: \S+:\d+(\S*)/.exec(text)[1]);
    expect(pages.slice(-3)).toEqual(['/deeper', '/new', '/']);
  });

  test('obeys the host rules, and cannot see hidden files', async () => {
    const closed = await serve((_, response) => response.end('secret'));
    const open = await serve((_, response) =>
      html(response, `Open <img src="${closed.url}/a"><img src="http://closed.invalid/b">`),
    );
    const work = project({ '../.ssh/id': 'secret' }, 'auto');
    const run = await work.run(
      steps([open.url, closed.url, work.path('../.ssh/id')].map((url) => browse('open', { url }))),
      { settings: { allowHost: [open.host] } },
    );
    expect([run.results.map(({ status }) => status), closed.hits]).toEqual([['ok', 'error', 'error'], []]);
    expect(run.events.find(({ type }) => type === 'permissions/refused').data).toEqual(['closed.invalid']);
  });

  test('works from the bundle with no sandbox, as fetch does, and leaves no process or profile', async () => {
    const { url } = await serve((_, response) => html(response, '<h1>Hello</h1>'));
    const { flags, requests } = await endpoint([
      calls('browser', { action: 'open', url }),
      calls('fetch', { url }),
      says('Done.'),
    ]);
    const work = project();
    expect((await work.cli('run', 'Look.', ...flags)).code).toBe(0);
    expect(requests.slice(1).map(({ body }) => body.messages.at(-1).content)).toEqual(
      ['heading "Hello"', '# Hello'].map((each) => expect.stringContaining(each)),
    );
    expect(work.sh(`pgrep -f 'user-data-di[r]=${work.base}'; ls .. | grep tmp; true`)).toBe('');
  });

  test('that is missing says how to get one', async () => {
    const run = await project().run(steps([browse('open', { url: 'about:blank' })]), {
      settings: { browser: 'no-such-program' },
    });
    expect(texts(run)[0]).toContain('name it with --browser');
  });
});
