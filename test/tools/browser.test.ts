import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { findProgram } from '../../src/util/paths.ts';
import { calls, endpoint, says } from '../support/endpoint.ts';
import { bash, project, steps } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { serve } from '../support/server.ts';

const html = (response, body, type = 'text/html') => response.writeHead(200, { 'content-type': type }).end(body);
const texts = ({ results }) => results.map(({ text }) => text);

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
    const pages = texts(await project({}, 'full').run(steps(script))).map((text) => /Page: \S+:\d+(\S*)/.exec(text)[1]);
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
    const work = project({}, 'full');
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
