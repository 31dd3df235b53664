import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAX_TASKS, parseTaskList } from '../../../src/drivers/queue/list/read.ts';
import { nameFrom } from '../../../src/drivers/queue/names.ts';
import { UsageError } from '../../../src/util/errors.ts';
import { times } from '../../support/project.ts';

const mask = (text) => text.replace(/sk-\w+/g, '[secret]');
const read = (text, file = 'tasks.md') => parseTaskList(text, file, { mask });
const texts = (text, file = undefined) => read(text, file).map((task) => task.text);
const names = (text, file = undefined) => read(text, file).map((task) => task.name);

describe('a Markdown list', () => {
  test.each([
    ['bullets', '- One\n* Two\n+ Three\n• Four', ['One', 'Two', 'Three', 'Four']],
    ['no space after a mark, and colours', '-One\n2.Two\n\x1b[32m- Three\x1b[0m', ['One', 'Two', 'Three']],
    ['numbers', ' 9. One\n10) Two', ['One', 'Two']],
    [
      'checkboxes',
      '- [ ] One\n- [x] No\n- [X] No\n  - [ ] Nor this\n-[] Two\n[ ] Three\n- ~~No~~',
      ['One', 'Two', 'Three'],
    ],
    ['a link, which is no checkbox', '- [x](https://example.com) is down', ['[x](https://example.com) is down']],
    [
      'indented details',
      '1. One\n  more\n\n  - a step\n    - deeper\n2. Two\n\tin a tab',
      ['One\nmore\n\n- a step\n  - deeper', 'Two\nin a tab'],
    ],
    ['a wrapped line', '- One\nand its end\n- Two', ['One\nand its end', 'Two']],
    ['code', '- One\n```\n- no task\n# no heading\n```\n- Two', ['One\n```\n- no task\n# no heading\n```', 'Two']],
    ['an indented list', '  - One\n  - Two', ['One', 'Two']],
    ['comments, rules and empty bullets', '<!--\n- No\n-->\n- One\n\n* * *\n-\n- Two\n- [ ]', ['One', 'Two']],
    ['front matter', '---\ntags:\n- no\n---\n- One', ['One']],
    ['headings in place of a list', '# All\n\n## One\nIts body.\n\n## Two\n', ['One\nIts body.', 'Two']],
    ['a section of what is done', '## To do\n- One\n## ✅ Done\n- No\n- [ ] Two\n### May\n- Nor this', ['One', 'Two']],
    ['notes beside checkboxes', '## Rules\n- No\n## Work\n- [ ] One\n- Two\n## Notes\n- Nor this', ['One', 'Two']],
    ['tasks about notes', '## Notes\n- One\n## Search\n- Two', ['One', 'Two']],
    [
      'numbered tasks as headings, with their steps',
      '## Aim\n- No\n## Task 1: No\n- [x] a\n## Task 2: One\n- [x] b\n- [ ] c\n## Task 3: Two\n- d',
      ['Task 2: One\n- [x] b\n- [ ] c', 'Task 3: Two\n- d'],
    ],
  ])('may have %s', (_, text, expected) => {
    expect(texts(text)).toEqual(expected);
  });

  test('gives each task the headings and the prose around it, and no other task', () => {
    const list = '# Tonight\nUse tabs.\n\n## Parser\n- One\n\nPrinter\n-------\n- Two\n\n## Notes\nNo new packages.';
    expect(read(list).map(({ context }) => context)).toEqual([
      '# Tonight\nUse tabs.\n\n## Parser\n\n## Notes\nNo new packages.',
      '# Tonight\nUse tabs.\n\nPrinter\n\n## Notes\nNo new packages.',
    ]);
  });

  test('gives the bullets of its notes to every task', () => {
    expect(read('## Work\n- [ ] One\n## Notes\n- Use tabs')[0].context).toBe('## Work\n\n## Notes\n- Use tabs');
  });

  test('numbers the names of different tasks with one title', () => {
    expect(names('## A\n- Add tests\n## B\n- Add tests')).toEqual(['add-tests', 'add-tests-2']);
  });
});

describe('a list in YAML or JSON', () => {
  test("has each task's own settings, on top of those for all", () => {
    const list =
      'check: npm test\ntasks:\n  - Plain text\n  - name: API v2\n    task: Do it\n    Check: make\n    model: a/b\n    max-cost: $2\n    limits: {steps: 5, time: 1h}';
    expect(read(list, 'tasks.yaml').map(({ name, settings }) => [name, settings])).toEqual([
      ['plain-text', { verify: 'npm test' }],
      ['api-v2', { verify: 'make', model: 'a/b', taskCost: 2, taskSteps: 5, taskTime: '1h' }],
    ]);
  });

  test('moves a task before one that comes after it, and waits for none that is done', () => {
    const list =
      '- {name: c, task: C, after: [B, old]}\n- {name: a, task: A}\n- {name: b, task: B}\n- {name: old, task: O, done: yes}';
    expect(read(list, 'tasks.yml').map(({ name, after }) => [name, after])).toEqual([
      ['b', []],
      ['c', ['b']],
      ['a', []],
    ]);
  });

  const ISSUES = [
    {
      number: 12,
      id: 'I_kwDO',
      title: 'Dates are off',
      body: 'By a day.\r\nAlways.',
      labels: [],
      url: 'https://example.com',
    },
    { number: 13, title: 'Typo', body: '' },
  ];
  test.each([
    ['an array', JSON.stringify(ISSUES, null, 2)],
    ['lines', `${ISSUES.map((issue) => JSON.stringify(issue)).join('\n\n')}\n`],
  ])('takes what gh prints, as %s', (_, text) => {
    expect(read(text, 'stdin').map(({ name, text }) => [name, text])).toEqual([
      ['12-dates-are-off', 'Dates are off\n\nBy a day.\nAlways.'],
      ['13-typo', 'Typo'],
    ]);
  });

  test.each(['- [ ] One', '[ ] One', '- task: One', 'tasks:\n  one: One', '{"title": "One"}', '["One"]'])(
    'on stdin, %j is one task',
    (text) => {
      expect(texts(text, 'stdin')).toEqual(['One']);
    },
  );
});

test.each([
  ['t.md', '# Tonight\n\nNothing yet.', 't.md:1: there is no task in it'],
  ['t.yaml', '', 't.yaml:1: there is no task in it'],
  ['stdin', '[]', 'stdin:1: there is no task in it'],
  ['t.md', '\n- [x] One', 't.md:2: every task is ticked off'],
  ['t.md', '- One\n- Two\n- one', 't.md:3: there are two tasks named one. The other is at t.md:1'],
  ['t.md', '- One\n```\n- Two', 't.md:2: this code fence is never closed'],
  ['t.yaml', '- {name: A b, task: x}\n- {name: a-b, task: y}', 't.yaml:2: there are two tasks named a-b'],
  [
    't.yaml',
    '- x\n- {name: a, task: x, after: b}\n- {name: b, task: y, after: a}',
    't.yaml:2: these tasks wait for each other in a cycle: a → b → a',
  ],
  [
    't.yaml',
    '- {name: parser, task: x}\n- {task: y, after: parsre}',
    't.yaml:2: there is no task "parsre" to come after. Did you mean parser?',
  ],
  ['t.yaml', '- task: x\n  chek: y', 't.yaml:2: there is no field "chek". Did you mean check?'],
  ['t.yaml', '- Fix this: it is broken', 'put quotes around it'],
  ['t.yaml', '- task: x\n  max_time: soon', 't.yaml:2: max_time: expected a length of time'],
  ['t.yaml', '- {task: x, check: KEY=sk-abc make}', "t.yaml:1: this task's commands hold a secret"],
  ['stdin', '{"title": "x"}\n{"number": 1}', 'stdin:2: this task does not say what to do'],
  ['stdin', '{"title": "x"}\n\n{"title": ', 'stdin:3: not JSON'],
])('%s with %j is refused, with its line', (file, text, message) => {
  expect(() => read(text, file)).toThrow(message);
});

test('the limit on tasks holds, also for a chain and for one title', () => {
  const chain = times(MAX_TASKS, (number) =>
    JSON.stringify({ id: number, title: 'Go', after: number < MAX_TASKS ? number + 1 : [] }),
  );
  expect(names(chain.join('\n'), 'stdin').slice(0, 2)).toEqual([`${MAX_TASKS}`, `${MAX_TASKS - 1}`]);
  const alike = times(MAX_TASKS, (number) => `- Go\n  to ${number}\n`).join('');
  expect(names(alike).at(-1)).toBe(`go-${MAX_TASKS}`);
  expect(() => read(`${alike}- More`)).toThrow('tasks.md:20001: a queue may have up to 10,000 tasks');
});

test('a name has only letters, digits and dashes, and no secret', () => {
  expect(
    names("- --force $(touch x) `id` ../../HEAD.lock\n- 修复日期\n- ???\n- Revoke sk-abc123\n- Don't stop"),
  ).toEqual(['force-touch-x-id-head-lock', '修复日期', 'task', 'revoke-secret', 'dont-stop']);
  fc.assert(
    fc.property(fc.string({ unit: 'binary', size: 'large' }), (text) => {
      expect(nameFrom(text)).toMatch(/^[\p{L}\p{M}\p{N}]+(?:-[\p{L}\p{M}\p{N}]+)*$/u);
      expect(Buffer.byteLength(nameFrom(text))).toBeLessThan(200);
    }),
  );
});

test('any text is a list, or is refused with a line', () => {
  const line = fc.array(
    fc.constantFrom('- ', '  ', '[x] ', '# ', '```', '---', 'a', 'task: ', 'after: ', '{', '}', '"', '1. ', '<!--'),
    { maxLength: 5 },
  );
  fc.assert(
    fc.property(fc.array(line), fc.constantFrom('t.md', 't.yaml', 'stdin'), (lines, file) => {
      try {
        const found = names(lines.map((parts) => parts.join('')).join('\n'), file);
        expect(new Set(found).size).toBe(found.length);
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).toMatch(/^[\w.]+:\d+: /);
      }
    }),
  );
});
