import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../src/testing.ts';
import { bash, news, project, steps, times, whole } from './support/project.ts';

const sh = (command, more = {}) => ['bash', { command, ...more }];
const texts = (results) => results.map(({ text }) => text);

describe('recall', () => {
  const recall = (input) => ['recall', input];

  test('finds the middle of clipped output, and the page that it names holds it', async () => {
    const work = project();
    const first = await work.run(
      steps([
        bash('seq 40000; echo "vault code is $((7000+391))-blue"; seq 40000'),
        call(...recall({ query: 'vault codes' })),
      ]),
    );
    expect(first.results[0].text).not.toContain('7391');
    const [, page] = /page (\d+)\]\nvault code is 7391-blue/.exec(first.results[1].text);
    const { results } = await work.resume(
      steps([call(...recall({ ref: 'c1', page })), call(...recall({ ref: 'c1', page: 999 }))]),
      { message: 'More.' },
    );
    expect(texts(results)).toEqual([
      expect.stringMatching(/\n40000\nvault code is 7391-blue\n1\n.*Go on with page/s),
      expect.stringMatching(/has only \d+ pages/),
    ]);
  });

  test('finds words in outputs that are too large to index, and pages them without a gap', async () => {
    const filler = 'seq -f "worker %g took the job from the queue" 70000';
    const lines =
      'echo "queue worker job dropped"; echo "job queue job queue"; echo Ångström; echo 临时脚本放在项目目录内';
    const work = project({ lines: `${lines}; ${'echo -n "{u:1} "; '.repeat(900)} echo -n u1503; ${filler}` });
    const queries = ['dropping workers', 'worker 34567', 'the 69 job', 'ångström', '项目目录', 'u1503', 'nowhere'];
    const results = await work.calls(sh(`${filler}; . ./lines`), ...queries.map((query) => recall({ query })));
    const found = [
      'job dropped',
      'worker 34567 took',
      'worker 69 took',
      'Ångström',
      '临时脚本',
      'u1503',
      'Nothing that',
    ];
    expect(texts(results.slice(1))).toEqual(found.map((text) => expect.stringContaining(text)));

    expect(results[3].text).not.toContain('worker 169 ');

    const page = Number(/page (\d+)\]\nworker 34567/.exec(results[2].text)[1]);
    const script = steps([page, page + 1].map((each) => call(...recall({ ref: 'c1', page: each }))));
    const paged = texts((await work.resume(script, { message: 'More.' })).results);
    const numbers = [...paged.join('\n').matchAll(/^worker (\d+) took the job from the queue$/gm)].map(([, n]) =>
      Number(n),
    );
    expect(paged[0]).toContain('worker 34567 took');
    expect(numbers).toEqual(times(numbers.length, (index) => numbers[0] + index - 1));
  });

  test('narrows by step, tool and file, and finds Chinese, arguments and a growing job', async () => {
    const work = project({ 'a.txt': 'apple in a\n', 'b.txt': 'apple in b\n临时脚本放在项目目录内\n' });
    const results = await work.calls(
      ['read', { path: 'a.txt' }],
      ['read', { path: 'b.txt' }],
      sh('echo apple by $((1+1)); until [ -e go ]; do sleep 0.02; done; echo pear $((2+2)); touch gone', {
        background: true,
      }),
      ['write', { path: 'c.txt', content: 'one\nplum\n' }],
      recall({ query: 'apple', file: 'b.txt' }),
      recall({ query: 'apple', step: 1 }),
      recall({ query: 'apple', tool: 'bash' }),
      recall({ query: '项目目录' }),
      recall({ ref: 'c4' }),
      sh('touch go; until [ -e gone ]; do sleep 0.02; done'),
      recall({ query: '"pear" AND 4*' }),
    );
    expect(texts(results.slice(4))).toEqual([
      '[c2, step 2, read b.txt; page 1]\n1\tapple in b',
      '[c1, step 1, read a.txt; page 1]\n1\tapple in a',
      expect.stringMatching(/^(?!.*apple in).*apple by 2/s),
      expect.stringContaining('临时脚本'),
      expect.stringContaining('content: one\nplum\n'),
      expect.anything(),
      expect.stringContaining('pear 4'),
    ]);
  });

  test.each(['zaperror', 'running', 'angstrom', 'invoice', 'user u1503'])(
    'finds %s, however it was written',
    async (query) => {
      const lines = [
        '\x1b[31mZapError\x1b[0m',
        'it runs',
        'Ångström',
        'parseInvoiceDate()',
        times(2000, (number) => `{"user":"u${number}"}`).join(),
      ];
      const work = project({ log: `${'filler\n'.repeat(3000)}${lines.join('\n')}\n${'filler\n'.repeat(3000)}` });
      expect((await work.calls(sh('cat log'), recall({ query, tool: 'bash' })))[1].text).toMatch(
        /ZapError|it runs|Ångström|parseInvoiceDate|"u1503"/,
      );
    },
  );

  test('builds its index anew if that is damaged', async () => {
    const work = project();
    const { report } = await work.run(steps([bash('echo needle$((1+1))')]));
    writeFileSync(`${work.home}/runs/${report.id}/recall-2.db`, 'rubbish'.repeat(999));
    expect(
      (await work.resume(steps([call('recall', { query: 'needle2' })]), { message: 'More.' })).results[0].text,
    ).toContain('\nneedle2');
  });

  test('brings back what an old summary says about a plan item, when that starts', async () => {
    const milestone = (text) => call('compact', { summary: `${text}\n${'Other shelves were counted. '.repeat(50)}` });
    const script = [
      milestone('Begun.'),
      milestone('The freezer door needs code 4411.'),
      ...times(5, (number) => milestone(`Part ${number}.`)),
    ];
    const starts = call('plan', { items: [{ text: 'Count the freezer', state: 'active' }] });
    const { requests } = await project().run(steps([...script, starts]), { window: 8000 });
    const [before, after] = requests.filter(({ purpose }) => purpose === 'step').slice(7);
    expect(whole(before)).not.toContain('4411');
    expect(news(after)).toMatch(/<recall>.*freezer door needs code 4411\. \(m\d+\)/s);
  });
});

describe('plan', () => {
  const plan = (input) => call('plan', input);
  const two = plan({
    items: [{ text: 'Parse', criteria: 'tests pass' }, { text: 'Print' }],
    decisions: ['No new dependency.'],
  });

  test('is changed piece by piece, in any spelling, and shown in the report and in two files', async () => {
    const work = project();
    const both = {
      calls: [
        ...plan({ items: ['Ship'] }).calls,
        ...plan({ items: [{ content: 'Rest', status: 'cancelled', why: 'No time.' }] }).calls,
      ],
    };
    const finish = plan({
      items: [
        { id: '1', state: 'completed' },
        { text: 'Print', state: 'done' },
        { id: 3, state: 'dropped', reason: 'Not asked for.' },
      ],
    });
    const { report, results } = await work.run(steps([two, both, plan({ items: [{ id: 9, state: 'done' }] }), finish]));
    expect(results[3].text).toContain('there is no item 9');
    const file = (name) => readFileSync(`${work.home}/runs/${report.id}/${name}`, 'utf8');
    expect(file('plan.md')).toContain(
      '1. [done] Parse (done when: tests pass)\n2. [done] Print\n3. [dropped] Ship (because: Not asked for.)\n4. [dropped] Rest (because: No time.)\n## Decisions\n1. No new dependency.',
    );
    expect(file('progress.md')).toContain('- Step 4, done: Parse');
    expect((await work.cli('show', 'last')).stdout).toMatch(/Plan +2 of 4 done\n +1. \[done\] Parse/);
  });

  test('sends an early "done" back three times without running the check, and then fails', async () => {
    const work = project();
    const { report, requests } = await work.run(steps([two]), { settings: { verify: 'echo >> ../checks' } });
    expect(news(requests[2])).toMatch(/2 open items.*Parse.*Print/s);
    expect([report.cause, report.steps, work.read('../checks')]).toEqual(['open-plan', 5, '\n']);
    expect(report).toMatchObject({ outcome: 'failed', reason: expect.stringMatching(/2 open items.*Parse, Print/) });
  });

  test('lets a resumed run drop an item only with a reason, which the report shows', async () => {
    const work = project();
    await work.run(steps([plan({ items: [`Port ${'every single part '.repeat(12)}`] })]));
    const drop = (reason) => plan({ items: [{ id: 1, state: 'dropped', reason }] });
    const { report, results } = await work.resume(steps([drop(' '), drop('Upstream has ported it.')]));
    expect([results[0].text, report.outcome]).toEqual([expect.stringContaining('give its reason'), 'done']);
    expect((await work.cli('show', 'last')).stdout).toMatch(/\[dropped\] Port .*because: Upstream has ported it/);
  });

  test('has a budget', async () => {
    const { results } = await project().run(steps([plan({ decisions: ['word '.repeat(2000)] })]), { window: 10_000 });
    expect(results[0].text).toContain('would pass its 1,500 tokens');
  });

  test('--plan-first explores, plans, and then works from a clean context', async () => {
    const work = project({ 'a.txt': 'explored text' });
    const write = call('write', { path: 'b.txt', content: 'b' });
    const script = steps(
      [call('read', { path: 'a.txt' }), write, 'I would do it so.', two, write],
      () => `## Findings\nThe file says little. ${'So it goes. '.repeat(10)}`,
    );
    const { requests, results } = await work.run(script, { settings: { planFirst: true } });
    expect(results.map(({ status }) => status)).toEqual(['ok', 'denied', 'ok', 'ok']);
    expect(news(requests[3])).toContain('no plan yet');
    expect(whole(requests[5])).toMatch(/Parse \(done when.*Do the job.*The file says little.*Now carry it out/s);
    expect(whole(requests[5])).not.toMatch(/explored text|change nothing yet/);
  });
});

describe('hints', () => {
  test.each([
    ['missing program', 'no-such-program', 'no-such-program: command not found'],
    ['compile', 'echo "let a = ;" > a.js; node a.js', 'SyntaxError'],
    ['test', `seq 9000; node -e "require('assert').equal(1, 2)"; seq 9000; exit 1`, 'AssertionError'],
    ['runtime', 'node -e "null.a"', 'TypeError'],
    ['network', 'echo "curl: (7) Failed to connect to localhost port 80"; exit 7', 'Failed to connect'],
    ['timeout', 'sleep 9', ''],
  ])('name a failure of the kind %s and its first error, once', async (kind, command, error) => {
    const failing = bash(command, { timeout: kind === 'timeout' ? 0.1 : 20 });
    const { requests } = await project().run(steps([failing, failing]));
    expect(news(requests[1])).toMatch(new RegExp(`<hints>\\nFailure of the kind "${kind}".*${error}`, 's'));
    expect(news(requests[2])).not.toContain('<hints>');
  });
});

describe('a stall', () => {
  const edit = (old_string, new_string) => call('edit', { path: 'a.txt', old_string, new_string });
  const cycle = (...replies) => times(70, (number) => replies[number % replies.length]);

  test.each([
    ['one call', cycle(bash('echo "failed in 0.$RANDOM s"; false')), 'same results', 10],
    [
      'one that exits with 0 and grows a log',
      cycle(bash('echo "(node:$$) Error: no" | tee -a log')),
      'same results',
      10,
    ],
    ['a cycle of three', cycle(bash('ls'), bash('pwd'), call('read', { path: 'a.txt' })), 'same results', 16],
    ['failure upon failure', times(70, (number) => bash(`cat missing${number}`)), 'has failed', 20],
    [
      'edits that undo each other',
      times(35, (number) => [number % 2 ? edit('one', 'two') : edit('two', 'one'), bash(`echo ${number}`)]).flat(),
      'undoing',
      16,
    ],
    [
      'searches that find nothing new',
      times(70, (number) => call('grep', { pattern: `nothing${number}` })),
      'nothing new',
      60,
    ],
  ])('by %s gets a warning with the goal, and then ends the run', async (_, replies, sign, most) => {
    const work = project({ 'a.txt': 'one' });
    const { report, requests } = await work.run(steps(replies), { task: 'Build the ark.' });
    expect(requests.map(news).find((text) => text.includes('<stall>'))).toMatch(
      /The goal: Build the ark.\nWhat you have tried:\n- \w+ /,
    );
    expect(report).toMatchObject({ outcome: 'failed', cause: 'stuck', reason: expect.stringContaining(sign) });
    expect(report.steps).toBeLessThanOrEqual(most);
    expect((await work.resume(steps([replies[0]]))).report.outcome).toBe('done');
  });

  test.each([
    ['polling something that moves', cycle(bash('echo . >> progress; wc -l progress'))],
    ['silent commands that change files', cycle(bash('echo . >> progress'))],
    [
      'waiting for a silent job',
      [bash('sleep 100', { background: true }), ...times(25, () => call('job', { id: 'c1', timeout: 0.01 }))],
    ],
    [
      'a flag that is turned on and off between real edits',
      times(8, (number) => [
        edit('one', 'two'),
        edit('two', 'one'),
        call('write', { path: 'b', content: `${number}` }),
      ]).flat(),
    ],
    [
      'changes that leave fewer and fewer tests failing',
      times(30, (number) => bash(`echo ${number} > b; echo ${31 - number} failed; false`)),
    ],
    ['silent work outside the files that are followed', times(60, (number) => bash(`mkdir -p node_modules/${number}`))],
    [
      'a model that heeds the warning',
      [...times(6, () => bash('false')), bash('echo new'), ...times(3, () => bash('false'))],
    ],
    [
      'the same failing test between different edits',
      times(30, (number) => [call('write', { path: 'b', content: `${number}` }), bash('false')]).flat(),
    ],
  ])('is not seen in %s', async (_, replies) => {
    expect((await project({ 'a.txt': 'one' }).run(steps(replies))).report.outcome).toBe('done');
  });

  test('of long reading with a check to pass gets one nudge', async () => {
    const { report, events } = await project().run(steps(times(110, (number) => bash(`echo ${number}`))), {
      settings: { verify: 'true' },
    });
    expect([report.outcome, events.filter(({ from }) => from === 'stall').length]).toEqual(['done', 1]);
  });
});

describe('the code index', () => {
  test.each([
    [
      'a.ts',
      'export class A {\n  m() {\n    const local = 1;\n  }\n}\nexport const f = () => 1;\ninterface I {}\n',
      '1-5\texport class A {\n2-4\t  m() {\n6-6\texport const f = () => 1;\n7-7\tinterface I {}',
    ],
    ['a.js', "const x = require('x');\nexports.f = function () {};\n", '2-2\texports.f = function () {};'],
    [
      'a.py',
      'N = 1\nclass A:\n    def m(self):\n        local = 1\n',
      '1-1\tN = 1\n2-4\tclass A:\n3-4\t  def m(self):',
    ],
    ['a.go', 'package a\ntype T struct{}\nfunc (t T) M() {}\n', '2-2\ttype T struct{}\n3-3\tfunc (t T) M() {}'],
    ['a.rs', 'struct S;\nimpl S {\n  fn m() {}\n}\n', '1-1\tstruct S;\n2-4\timpl S {\n3-3\t  fn m() {}'],
    ['A.java', 'class A {\n  void m() {}\n}\n', '1-3\tclass A {\n2-2\t  void m() {}'],
    [
      'a.c',
      'struct s { int a; };\nchar *f(struct s x) { return 0; }\n',
      '1-1\tstruct s { int a; };\n2-2\tchar *f(struct s x) { return 0; }',
    ],
    ['a.sh', 'f() { :; }\n', '1-1\tf() { :; }'],
  ])('outlines %s', async (path, content, outline) => {
    expect(texts(await project({ [path]: content }).calls(['outline', { path }]))).toEqual([outline]);
  });

  test('finds definitions, uses and files, and follows changes within a run and between runs', async () => {
    const work = project({
      '.gitignore': 'built/',
      'built/x.js': 'function retryUpload() {}',
      'src/upload.ts': 'export function retryUpload() {}\n',
      'src/main.ts': '// retryUpload is used here\nretryUpload();\nretryUploadLater();\n',
      'test/upload.test.ts': 'retryUpload();\n',
    });
    const symbol = ['symbol', { name: 'retryUpload' }];
    const results = await work.calls(
      symbol,
      ['code_search', { query: 'retrying failed uploads' }],
      sh('mv src/upload.ts src/net.ts'),
      symbol,
    );
    expect(results[0].text).toBe(
      'Defined:\nsrc/upload.ts:1: export function retryUpload() {}\nUsed:\nsrc/main.ts:2: retryUpload();\ntest/upload.test.ts:1: retryUpload();',
    );
    expect(results[1].text).toMatch(/^src\/upload.ts \(retryUpload:1\)\n/);
    expect(results[3].text).toMatch(/^Defined:\nsrc\/net.ts:1: .*\nUsed/);
    rmSync(work.path('src/net.ts'));
    expect((await work.calls(symbol))[0].text).toMatch(/^No definition/);
  });
});
