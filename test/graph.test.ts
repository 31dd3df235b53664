import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { call } from '../src/testing.ts';
import { endpoint, says } from './support/endpoint.ts';
import { cast, job, of, REFUSAL, runsOf, taskOf } from './support/jobs.ts';
import { bash, news, project, times } from './support/project.ts';
import { noSandbox } from './support/sandbox.ts';
import { serve } from './support/server.ts';

const graph = (yaml, permission = 'full') => project({ 'job.yaml': yaml }, permission);
const nodes = (...all) => `nodes:\n${all.map((node) => `  - ${JSON.stringify(node)}\n`).join('')}`;
const lines = (work, name) => work.read(name)?.trim().split('\n') ?? [];
const hangs = ({ signal }) => sleep(60_000, 'Late.', { signal });

describe('commands', () => {
  test('an item stays text, whatever it holds, and the results keep their order', async () => {
    const items = ['$(touch hacked)', "it's; rm x", 'two\nlines', '中文', { name: 'object' }];
    const work = graph(
      nodes(
        { id: 'list', run: 'cat items.json' },
        { id: 'each', input: 'list', foreach: true, run: 'echo warning >&2; printf "<%s>" "$ITEM"' },
      ),
    );
    work.write('items.json', JSON.stringify(items));
    const { report } = await job('graph', work);
    expect(JSON.parse(report.answer)).toEqual(items.map((item) => `<${item.name ? JSON.stringify(item) : item}>`));
    expect(work.read('hacked')).toBeUndefined();
  });

  test('a node starts when its own inputs are ready, and gets them on stdin and as files', async () => {
    const work = graph(
      nodes(
        { id: 'slow', run: 'until [ -f next-ran ]; do sleep 0.01; done; echo S', timeout: '20s' },
        { id: 'quick', run: 'echo Q' },
        { id: 'next', input: 'quick', run: 'touch next-ran; tr Q N', output: 'the-next' },
        { id: 'last', input: ['slow', 'the-next'], run: 'cat "$INPUT_SLOW" "$INPUT_THE_NEXT"' },
      ),
    );
    expect((await job('graph', work)).report.answer).toBe('S\nN');
  });

  test('a failure stops new work, and resuming does only what is left', async () => {
    const work = graph(
      nodes(
        { id: 'a', run: 'echo a >> ran' },
        { id: 'b', input: 'a', run: 'echo b >> ran; cat needed' },
        { id: 'c', input: 'b', run: 'cat' },
      ),
    );
    const { report } = await job('graph', work);
    expect(report).toMatchObject({
      outcome: 'failed',
      reason: expect.stringMatching(/^b: failed: exit 1: cat: needed/),
    });
    work.write('needed', 'here');
    expect((await work.resume([])).report.answer).toBe('here');
    expect(lines(work, 'ran')).toEqual(['a', 'b', 'b']);
  });

  test.each([
    ['fail', 1, 'failed'],
    ['retry', 3, 'failed'],
    ['retry_then_skip', 3, 'done'],
    ['mark_incomplete', 1, 'done'],
    ['be_brief', 2, 'failed'],
  ])('on_failure: %s makes %i tries, and the graph is %s', async (policy, tries, outcome) => {
    const work = graph(
      nodes(
        { id: 'a', run: 'echo x >> ran; echo half; exit 1', fallback: { on_failure: policy } },
        { id: 'b', input: 'a', run: 'cat - "$GAPS"' },
      ),
    );
    const { report } = await job('graph', work);
    expect([lines(work, 'ran').length, report.outcome]).toEqual([tries, outcome]);
    if (outcome === 'done')
      expect(report.answer).toMatch(policy === 'mark_incomplete' ? /^half\na: incomplete/ : /^\na: skipped/);
  });

  test('a timeout leads to the lighter variant, which is a gap', async () => {
    const work = graph(
      nodes({
        id: 'a',
        run: 'sleep 60',
        timeout: '200ms',
        fallback: { on_timeout: 'light' },
        variants: { light: { run: 'echo "$FALLBACK"', timeout: '20s' } },
      }),
    );
    const { report } = await job('graph', work);
    expect(report.answer).toBe('light');
    expect(report.findings.graph.gaps).toEqual(['a: it was done with the fallback light']);
  });

  test('when filters items and leaves nodes out, and a broken one is no "no"', async () => {
    const some = [
      { id: 'list', run: 'seq 4' },
      { id: 'big', input: 'list', foreach: true, when: 'test "$ITEM" -gt 2', run: 'echo "$ITEM"' },
      { id: 'none', run: 'echo "[]"' },
      { id: 'never', when: 'none', run: 'touch never' },
      { id: 'last', input: ['big', 'never'], run: 'cat' },
    ];
    const work = graph(nodes(...some));
    const { report } = await job('graph', work);
    expect([JSON.parse(report.answer), report.findings.graph.gaps, work.read('never')]).toEqual([
      ['3', '4'],
      [],
      undefined,
    ]);
    expect((await job('graph', graph(nodes({ id: 'a', when: 'tesst -f x', run: 'true' })))).report.reason).toContain(
      '"when" could not be run',
    );
  });

  test.each([
    [{ run: 'echo 3', schema: { type: 'integer', maximum: 2 } }, 'must be <= 2'],
    [{ run: 'echo no', verify: 'grep -q yes "$OUTPUT"' }, 'verify failed'],
    [{ run: 'seq 2', min_items: 3 }, 'min_items asks for 3'],
  ])('%j fails', async (node, why) => {
    expect((await job('graph', graph(nodes({ id: 'a', ...node })))).report).toMatchObject({
      outcome: 'failed',
      reason: expect.stringContaining(why),
    });
  });

  test('min_items holds for what is left after skipping', async () => {
    const each = { id: 'each', input: 'list', foreach: true, run: 'test "$ITEM" != 2', fallback: 'skip' };
    const { report } = await job(
      'graph',
      graph(`constraints: {min_items: 3}\n${nodes({ id: 'list', run: 'seq 3' }, each)}`),
    );
    expect(report).toMatchObject({ outcome: 'failed', reason: expect.stringContaining('each: it has 2 items') });
  });

  test.each([
    ['retry_then_skip', 'done'],
    [undefined, 'failed'],
  ])('max_duration leaves time for the last node; with %s the graph is %s', async (fallback, outcome) => {
    const each = {
      id: 'each',
      input: 'list',
      foreach: true,
      run: '[ "$ITEM" = 1 ] || sleep 60; echo "$ITEM"',
      fallback,
    };
    const all = nodes(
      { id: 'list', run: 'seq 9' },
      each,
      { id: 'next', input: 'each', run: 'cat' },
      { id: 'last', input: 'next', run: 'tee ran' },
    );
    const work = graph(`constraints: [max_duration: 3s]\n${all}`);
    const { report } = await job('graph', work);
    expect([report.outcome, JSON.parse(work.read('ran')), report.findings.graph.gaps.length]).toEqual([
      outcome,
      ['1'],
      8,
    ]);
  });

  test('a command does not follow one that ran out of time', async () => {
    const work = graph(
      `constraints: [max_duration: 1s]\n${nodes({ id: 'test', run: 'sleep 60' }, { id: 'deploy', run: 'touch deployed' })}edges: [test -> deploy]`,
    );
    expect((await job('graph', work)).report).toMatchObject({
      outcome: 'failed',
      reason: expect.stringContaining('no time'),
    });
    expect(work.read('deployed')).toBeUndefined();
  });

  test.each([
    ['echo [1234567890123456789, 1.5]', ['1234567890123456789', '1.5']],
    [`echo '{"name":"x","tags":["a"]}'`, ['{"name":"x","tags":["a"]}']],
    ['printf " M a\\n?? b\\n"', [' M a', '?? b']],
  ])('the items of %s arrive as they were printed', async (run, items) => {
    const { report } = await job(
      'graph',
      graph(nodes({ id: 'a', run }, { id: 'b', input: 'a', foreach: true, run: 'echo "<$ITEM>"' })),
    );
    expect(JSON.parse(report.answer)).toEqual(items.map((item) => `<${item}>`));
  });

  test('a foreach whose items were all skipped is tried again on resume', async () => {
    const work = graph(
      nodes({ id: 'a', run: 'seq 2' }, { id: 'b', input: 'a', foreach: true, run: 'cat up', fallback: 'skip' }),
    );
    expect((await job('graph', work)).report.reason).toContain('every item was skipped');
    work.write('up', 'yes');
    expect(JSON.parse((await work.resume([])).report.answer)).toEqual(['yes', 'yes']);
  });

  test('a command that was cut short is not run again in silence, whatever resumes fail in between', async () => {
    const work = graph(nodes({ id: 'pay', run: 'echo paid >> ledger; sleep 60' }));
    await job('graph', work, [], { maxTime: '1s' });
    expect((await work.resume([], { settings: { maxTime: '1h', verify: 'nosuchcommand' } })).report.cause).toBe(
      'settings',
    );
    expect((await work.resume([], { settings: { verify: null } })).report.reason).toContain('interrupted');
    expect(work.read('ledger')).toBe('paid\n');
  });

  test.skipIf(noSandbox)('commands and children are confined, and can read their inputs', async () => {
    const work = graph(
      nodes(
        { id: 'a', run: 'touch /usr/escaped 2>&1; seq 5000' },
        { id: 'b', input: 'a', run: 'head -n 1 "$INPUT_A"' },
        { id: 'c', input: ['a', 'b'], action: 'Look', tools: ['grep'] },
      ),
      'auto',
    );
    const read = (request) => call('read', { path: /grep it in (\S+)\. /.exec(taskOf(request))[1], offset: 5001 });
    const { report, requests } = await job('graph', work, cast({ Look: [read, bash('touch x'), news] }));
    expect(taskOf(requests[0])).toContain('Read-only file system');
    expect(taskOf(requests[0])).not.toContain('4999');
    expect(news(requests[1])).toContain('5000');
    expect([report.outcome, work.read('x')]).toEqual(['done', undefined]);
  });
});

describe('the cache', () => {
  const chain = (list, last) =>
    nodes(
      { id: 'list', run: `echo list >> ran; seq ${list}` },
      { id: 'each', input: 'list', foreach: true, run: 'echo "$ITEM" | tee -a ran' },
      { id: 'last', input: 'each', run: `echo ${last} >> ran` },
    );
  const again = async (work, yaml, settings = {}) => {
    work.write('job.yaml', yaml);
    work.write('ran', '');
    expect((await job('graph', work, [], settings)).report.outcome).toBe('done');
    return lines(work, 'ran').sort().join(' ');
  };

  test('a changed graph runs only what has changed', async () => {
    const work = graph('');
    expect(await again(work, chain(2, 'x'))).toBe('1 2 list x');
    expect(await again(work, chain(2, 'y'))).toBe('y');
    expect(await again(work, chain(3, 'y'))).toBe('3 list y');
    expect(await again(work, chain(3, 'y'), { fresh: true })).toBe('1 2 3 list y');
  });

  test('a node runs again if its check fails now, and so does what an edge puts after it', async () => {
    const yaml = `${nodes({ id: 'make', run: 'echo make >> ran; touch made', verify: 'test -f made' }, { id: 'use', run: 'echo use >> ran' })}edges: [make -> use]`;
    const work = graph('');
    expect([await again(work, yaml), await again(work, yaml)]).toEqual(['make use', '']);
    work.sh('rm made');
    expect(await again(work, yaml)).toBe('make use');
  });
});

describe('actions', () => {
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
    const { report, requests } = await job('graph', graph(RESEARCH), script);
    expect(news(of(requests, 'gather_')[1])).toContain('no JSON list');
    expect(news(of(requests, 'generate_')[1])).toContain(`has opened ${url}/shop3.`);
    expect(taskOf(of(requests, 'generate_')[0])).toMatch(
      /min_dimensions: 3.*shop8.*shop2\]: skipped.*suspended.*shop3\]: incomplete: its prices/s,
    );
    expect(report).toMatchObject({ outcome: 'done', answer: `See ${url}/shop1.`, children: 12 });
    expect(report.findings.graph).toMatchObject({
      enforced: ['max_duration: 2h', 'require_sources: true'],
      judged: [{ constraint: 'min_competitors: 8', isMet: false }, { isMet: true }],
    });
  });

  test('a fallback that is not defined is an instruction for the retry', async () => {
    const work = graph(
      nodes({ id: 'a', action: 'Study', timeout: '1s', fallback: { on_timeout: 'reduce_dimensions' } }),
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
    const { report, requests } = await job('graph', work, cast({ Study: [`From ${url}/all`] }));
    expect(hits.sort()).toEqual(['/all', '/of/a%2Fb', '/of/c']);
    expect([report.outcome, requests.length, runsOf(requests, 'Page /all')]).toEqual(['done', 2, 2]);
  });

  test('one budget holds for all, and resuming goes on within each run', async () => {
    const work = graph(
      nodes({ id: 'list', run: 'seq 6' }, { id: 'each', input: 'list', foreach: true, action: 'Pay' }),
    );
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
    const work = graph(
      nodes({ id: 'list', run: 'seq 24' }, { id: 'each', input: 'list', foreach: true, action: 'Go' }),
    );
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
    const { url } = await serve((_, response) => response.writeHead(404).end());
    const script = cast({
      Study: [bash(`curl -s ${url}/x`), `It says so in ${url}/x. The other is down.`, `${url}/x answered 404.`],
    });
    expect(
      (await job('graph', graph(`constraints: [require_sources]\n${nodes({ id: 'a', action: 'Study' })}`), script))
        .report.answer,
    ).toContain('404');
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
    const server = await endpoint([says('["x"]'), says('Found.'), says('Report.'), says('?')]);
    const ran = await work.cli('graph', 'job.yaml', ...server.flags);
    expect(ran).toMatchObject({
      code: 0,
      stdout: 'Report.\n',
      stderr: expect.stringMatching(/│ research\[x\].*Not judged: min_competitors/s),
    });
    expect((await work.cli('show', 'last')).stdout).toMatch(/├─ research\[x\] .* done \(1 step\)\n.*└─ synthesize/);
  });
});

describe('the file', () => {
  const GOOD = 'nodes:\n  - id: list\n    run: touch ran\n  - id: each\n    input: list\n    action: Study\n';

  test.each([
    [`${GOOD}edges:\n  - each -> list\n`, 'job.yaml:8: there is a cycle: list -> each -> list'],
    [`${GOOD}edges:\n  - list -> eahc\n`, 'job.yaml:8: no node or output is named "eahc". Did you mean each?'],
    [`${GOOD}    forach: true\n`, 'job.yaml:7: there is no field "forach". Did you mean foreach?'],
    [`${GOOD}    fallback:\n      on_failure: retry_than_skip\n`, 'job.yaml:8: there is no fallback "retry_than_skip"'],
    [`${GOOD}    run: ls\n`, 'job.yaml:4: a node needs an action or a run, and not both'],
    [`${GOOD}    action: Other\n`, 'job.yaml:7: action is set twice'],
    [`${GOOD}    timeout: soon\n`, 'job.yaml:7: timeout: expected a length of time'],
    [`${GOOD}    tools: [raed]\n`, 'job.yaml:7: there is no tool "raed". Did you mean read?'],
    [`${GOOD}    schema: {type: text}\n`, 'job.yaml:7: this is no JSON Schema'],
    [`${GOOD}  - {id: list, run: ls}\n`, 'job.yaml:7: the name "list" is taken'],
    [`${GOOD}constraints:\n  - max_duraton: 2h\n`, 'job.yaml:8: did you mean max_duration?'],
    ['', 'job.yaml:1: expected fields such as task, goal'],
  ])('is refused before anything runs: %#', async (yaml, fault) => {
    const work = graph(yaml);
    await expect(job('graph', work)).rejects.toThrow(fault);
    expect(work.read('ran')).toBeUndefined();
  });

  test('an unknown model is refused before anything runs', async () => {
    const work = graph(`${GOOD}    model: nobody/x\n`);
    expect((await job('graph', work)).report).toMatchObject({
      cause: 'settings',
      reason: expect.stringContaining('job.yaml:4: '),
    });
    expect(work.read('ran')).toBeUndefined();
  });

  test('reads alike with a BOM, CRLF, capitals and anchors', async () => {
    const yaml =
      '\ufeffNodes:\r\n\r\n  - &a {ID: a, Run: echo 1}\r\n  - <<: *a\r\n    ID: b\r\n    Input: a\r\n    ForEach: yes\r\n';
    expect(JSON.parse((await job('graph', graph(yaml))).report.answer)).toEqual(['1']);
  });
});
