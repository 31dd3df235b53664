import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { graph, lines, nodes } from '../../support/graphs.ts';
import { cast, job, taskOf } from '../../support/jobs.ts';
import { bash, news } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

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
])('max_duration leaves time for the last node; with %s the graph is %s', TIMED, async (fallback, outcome) => {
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
  const work = graph(`constraints: [max_duration: ${limit(3)}s]\n${all}`);
  const { report } = await job('graph', work);
  expect([report.outcome, JSON.parse(work.read('ran')), report.findings.graph.gaps.length]).toEqual([
    outcome,
    ['1'],
    8,
  ]);
});

test('a command does not follow one that ran out of time', TIMED, async () => {
  const work = graph(
    `constraints: [max_duration: ${limit(1)}s]\n${nodes({ id: 'test', run: 'sleep 60' }, { id: 'deploy', run: 'touch deployed' })}edges: [test -> deploy]`,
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

test('a command that was cut short is not run again in silence, whatever resumes fail in between', TIMED, async () => {
  const work = graph(nodes({ id: 'pay', run: 'echo paid >> ledger; sleep 60' }));
  await job('graph', work, [], { maxTime: `${limit(1)}s` });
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
