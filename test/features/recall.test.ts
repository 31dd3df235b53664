import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, news, project, steps, times, whole } from '../support/project.ts';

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
