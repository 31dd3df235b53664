import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { endpoint, says } from '../../support/endpoint.ts';
import { graph, lines, nodes } from '../../support/graphs.ts';
import { cast, job, of, REFUSAL, runsOf, taskOf } from '../../support/jobs.ts';
import { bash, news, project, times } from '../../support/project.ts';
import { serve, withLoopback } from '../../support/server.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

const hangs = ({ signal }) => sleep(60_000, 'Late.', { signal });

const RESEARCH = `task: competitor_research
goal: Compare eight competitors
constraints:
  - min_competitors: 8
  - min_dimensions: 3
  - max_duration: 2h
  - require_sources: true
nodes:
  - { id: collect, action: gather_competitor_list, output: competitors }
  - id: research
    action: research_each
    input: competitors
    foreach: true
    output: findings
    fallback: { on_timeout: reduce_dimensions, on_failure: retry_then_skip, on_missing_data: mark_incomplete }
  - { id: synthesize, action: generate_report, input: findings, output: report }
edges:
  - collect -> research
  - research -> synthesize
`;

test('research: misfits and unopened sources go back, and every gap reaches the report', async () => {
  const { url } = await serve((request, response) =>
    response.writeHead(request.url === '/shop3' ? 404 : 200).end('Cheap.'),
  );
  const page = (request) => `${url}/${/<data>\n(shop\d)/.exec(taskOf(request))[1]}`;
  const script = cast(
    {
      gather_: ['I have found eight.', JSON.stringify(times(8, (number) => `shop${number}`))],
      '<data>\nshop2': [REFUSAL],
      '<data>\nshop3': [
        (request) => call('fetch', { url: page(request) }),
        call('missing', { what: 'its prices' }),
        (request) => `Down: ${page(request)} (not opened)`,
      ],
      research_: [(request) => call('fetch', { url: page(request) }), (request) => `Cheap, says ${page(request)}.`],
      generate_: [`See ${url}/shop1 and ${url}/shop3.`, `See ${url}/shop1.`],
    },
    () => '[{"met": false, "why": "Only seven."}, {"met": true}]',
  );
  const { report, requests } = await job('graph', withLoopback(graph(RESEARCH)), script);
  expect(news(of(requests, 'gather_')[1])).toContain('no JSON list');
  expect(news(of(requests, 'generate_')[1])).toContain(`has opened ${url}/shop3.`);
  expect(taskOf(of(requests, 'generate_')[0])).toMatch(
    /min_dimensions: 3.*shop8.*shop2\]: skipped.*suspended.*shop3\]: incomplete: its prices/s,
  );
  expect(report).toMatchObject({ outcome: 'failed', cause: 'constraint', children: 12 });
  expect(report.findings.graph).toMatchObject({
    enforced: ['max_duration: 2h', 'require_sources: true'],
    judged: [{ constraint: 'min_competitors: 8', isMet: false }, { isMet: true }],
  });
});

test('a fallback that is not defined is an instruction for the retry', TIMED, async () => {
  const work = graph(
    nodes({ id: 'a', action: 'Study', timeout: `${limit(1)}s`, fallback: { on_timeout: 'reduce_dimensions' } }),
  );
  expect(
    (await job('graph', work, cast({ 'instruction: reduce_dimensions': ['Less.'], Study: [hangs] }))).report.answer,
  ).toBe('Less.');
});

test('an answer is sent back until it fits its schema and its check passes', async () => {
  const schema = { type: 'object', required: ['price'] };
  const work = graph(
    nodes(
      { id: 'list', run: 'echo made' },
      { id: 'a', input: 'list', foreach: true, action: 'Study', schema, verify: 'test -f "$ITEM"' },
    ),
  );
  const { report, requests } = await job(
    'graph',
    work,
    cast({ Study: ['{"price": 1}', bash('touch made'), '{}', 'Here:\n```json\n{"price": 2}\n```'] }),
  );
  expect(news(requests[3])).toContain("required property 'price'");
  expect(JSON.parse(report.answer)).toEqual([{ price: 2 }]);
});

test('a follow-up fills a gap, and there is an end to follow-ups', async () => {
  const work = graph(nodes({ id: 'a', action: 'Study' }));
  const first = [call('missing', { what: 'prices' }), call('follow_up', { action: 'Ask the archive' }), 'Half.'];
  const { report, requests } = await job('graph', work, cast({ 'Ask the archive': ['Whole.'], Study: first }));
  expect([report.answer, report.findings.graph.gaps]).toEqual(['Whole.', []]);
  expect(taskOf(requests.at(-1))).toContain('Half.');
  const endless = await job(
    'graph',
    work,
    cast({ Study: [({ run }) => call('follow_up', { action: `More ${run}` })] }),
    { fresh: true },
  );
  expect(endless.report).toMatchObject({ outcome: 'done', children: 9 });
});

test('what is prefetched is in the task, is fetched once, and may be cited', async () => {
  const { url, hits } = await serve((request, response) => response.end(`Page ${request.url}`));
  const each = {
    id: 'each',
    input: 'list',
    foreach: true,
    action: 'Study',
    prefetch: [`${url}/all`, `${url}/of/$ITEM`],
  };
  const work = graph(`constraints: [require_sources]\n${nodes({ id: 'list', run: 'echo a/b; echo c' }, each)}`);
  const { report, requests } = await job('graph', withLoopback(work), cast({ Study: [`From ${url}/all`] }));
  expect(hits.sort()).toEqual(['/all', '/of/a%2Fb', '/of/c']);
  expect([report.outcome, requests.length, runsOf(requests, 'Page /all')]).toEqual(['done', 2, 2]);
});

test('one budget holds for all, and resuming goes on within each run', async () => {
  const work = graph(nodes({ id: 'list', run: 'seq 6' }, { id: 'each', input: 'list', foreach: true, action: 'Pay' }));
  const script = cast({ Pay: [bash('echo paid >> ledger')] });
  expect((await job('graph', work, script, { maxSteps: 5 })).report).toMatchObject({
    outcome: 'paused',
    cause: 'max-steps',
    steps: 5,
  });
  expect((await work.resume(script, { settings: { maxSteps: 12 } })).report).toMatchObject({
    outcome: 'done',
    steps: 12,
    children: 6,
  });
  expect(lines(work, 'ledger')).toHaveLength(6);
});

test("a child's need of approval pauses the graph, and is answered through it", async () => {
  const work = graph(nodes({ id: 'a', action: 'Write' }), 'ask');
  const script = cast({ Write: [call('write', { path: 'x', content: 'x' })] });
  expect((await job('graph', work, script)).report.cause).toBe('approval');
  expect((await work.cli('approve', 'last')).code).toBe(0);
  expect([(await work.resume(script)).report.outcome, work.read('x')]).toEqual(['done', 'x']);
});

test('a rate limit slows the whole tree down', async () => {
  let [busy, refused] = [0, 0];
  async function script() {
    if (busy >= 2) return { failure: { kind: 'transient', message: `Too many: ${++refused}`, retryAfterMs: 10 } };
    busy++;
    await sleep(60);
    busy--;
    return 'Done.';
  }
  const work = graph(nodes({ id: 'list', run: 'seq 24' }, { id: 'each', input: 'list', foreach: true, action: 'Go' }));
  expect((await job('graph', work, script, { concurrency: 8 })).report.outcome).toBe('done');
  expect(refused).toBeLessThan(24);
});

test('a model drafts the nodes of a goal, which are checked, and may hold no command', async () => {
  const drafts = [
    [{ id: 'a', action: 'First', input: 'a' }],
    [{ id: 'a', run: 'touch x' }],
    [{ id: 'a', action: 'First' }],
  ];
  const script = cast({ 'Plan a job': drafts.map((nodes) => JSON.stringify({ nodes })), First: ['Found.'] });
  const { report, requests } = await job('graph', graph('goal: Find it\nconstraints: [Be brief]'), script);
  expect([news(requests[1]), news(requests[2])]).toEqual([
    expect.stringContaining('cycle'),
    expect.stringContaining('no command'),
  ]);
  expect(report.answer).toBe('Found.');
  expect(report.findings.graph.judged).toEqual([{ constraint: 'Be brief' }]);
});

test('a message to a finished graph has its last node done again', async () => {
  const work = graph(nodes({ id: 'a', action: 'Study' }, { id: 'b', input: 'a', action: 'Report' }));
  await job('graph', work, cast({}));
  const { requests } = await work.resume(cast({}), { message: 'In French.' });
  expect(requests.map(taskOf)).toEqual([expect.stringMatching(/Report.*In French|In French.*Report/s)]);
});

test('the cache keeps apart what was asked differently', async () => {
  const work = graph(nodes({ id: 'a', action: 'Greet' }));
  const script = cast({ French: ['Bonjour'], German: ['Hallo'], Greet: ['Hello'] });
  const again = async (message) => [
    (await job('graph', work, script)).report.answer,
    (await work.resume(script, { message })).report.answer,
  ];
  expect([await again('In French'), await again('In German')]).toEqual([
    ['Hello', 'Bonjour'],
    ['Hello', 'Hallo'],
  ]);
});

test("a checked action does not undo another node's work, and its script gets the item", async () => {
  const all = [
    { id: 'list', run: 'echo made' },
    { id: 'a', input: 'list', foreach: true, action: 'Make', verify: 'sh v.sh' },
    { id: 'b', input: 'list', run: 'sleep 0.3; echo new > test/b.test.js' },
  ];
  const work = project({ 'job.yaml': nodes(...all), 'v.sh': 'test -e "./$ITEM"', 'test/b.test.js': 'old' });
  await job('graph', work, cast({ Make: ['Done.', bash('sleep 0.5; touch made')] }));
  expect([work.read('made'), work.read('test/b.test.js')]).toEqual(['', 'new\n']);
});

test('a page that curl could not get is no source, and may be named as one that is down', async () => {
  const { url } = await serve((request, response) => response.writeHead(request.url === '/x' ? 404 : 200).end('So.'));
  const script = cast({
    Study: [
      bash(`curl -s ${url}/x`),
      call('fetch', { url: `${url}/y` }),
      `It says so in ${url}/x and ${url}/y. The other is down.`,
      `It says so in ${url}/y. ${url}/x answered 404.`,
    ],
  });
  // In a sandbox, curl would have a loopback of its own.
  const work = graph(`constraints: [require_sources]\n${nodes({ id: 'a', action: 'Study' })}`, 'full');
  expect((await job('graph', work, script)).report.answer).toContain('404');
});

test("a file cannot raise the user's limits", async () => {
  const work = graph(`constraints: [max_cost: 50, max_duration: 20h]\n${nodes({ id: 'a', run: 'true' })}`);
  const { flags } = await endpoint([]);
  const { stderr } = await work.cli(
    'graph',
    'job.yaml',
    ...flags,
    '--prices',
    '{input: 1}',
    '--max-cost',
    '1',
    '--max-time',
    '1h',
  );
  expect(stderr).toContain('Limits: 1h of running time, $1.00.');
});

test('the command line prints the plan, runs it, and shows the tree', async () => {
  const work = graph(RESEARCH);
  const { stdout } = await work.cli('graph', 'job.yaml', '--dry-run');
  expect(stdout).toMatch(/for each item from collect.*```mermaid\nflowchart TD.*n1 --> n2/s);
  work.write('job.yaml', RESEARCH.replace('require_sources: true', 'require_sources: false'));
  const server = await endpoint([says('["x"]'), says('Found.'), says('Report.'), says('?'), says('?')]);
  const ran = await work.cli('graph', 'job.yaml', ...server.flags);
  expect(ran).toMatchObject({
    code: 0,
    stdout: 'Report.\n',
    stderr: expect.stringMatching(/│ research\[x\].*Not judged: min_competitors/s),
  });
  expect((await work.cli('show', 'last')).stdout).toMatch(/├─ research\[x\] .* done \(1 step\)\n.*└─ synthesize/);
});
