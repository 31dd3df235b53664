// For each page that shows commands: the project that they run in, and what the scripted model replies.

const DATES = {
  'package.json': '{ "type": "module" }\n',
  'dates.js': 'export function isLeapYear(year) {\n  return year % 4 === 0 && year % 100 !== 0;\n}\n',
  'dates.test.js': `import assert from 'node:assert';
import { test } from 'node:test';
import { isLeapYear } from './dates.js';

test('2024 is a leap year', () => assert.equal(isLeapYear(2024), true));
test('2000 is a leap year', () => assert.equal(isLeapYear(2000), true));
`,
};

const bash = (command) => ['bash', { command }];
const write = (path, content) => ['write', { path, content }];
const edit = (path, old_string, new_string) => ['edit', { path, old_string, new_string }];
const deferred = (name, input) => ['tool_call', { name, arguments: input }];

const READ = ['read', { path: 'dates.js' }];
const FIX = edit('dates.js', 'year % 100 !== 0;', '(year % 100 !== 0 || year % 400 === 0);');
const ANSWER = 'Years divisible by 400 are leap years too. I added that rule.';
const FIX_THE_TESTS = { files: DATES, replies: [READ, FIX, ANSWER] };
const WITH_NPM_TEST = {
  ...FIX_THE_TESTS,
  files: { ...DATES, 'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }\n' },
};
const IN_THE_CLONE = { cwd: process.cwd() };

const FEATURE_LIST = `[
  { "id": "greet", "description": "greet.sh prints a greeting", "check": "bash greet.sh | grep Hello" },
  { "id": "name", "description": "It greets by name", "check": "bash greet.sh Ada | grep Ada", "dependencies": ["greet"] }
]
`;

const GRAPH = `goal: Describe each source file
nodes:
  - id: files
    run: ls *.js
  - id: notes
    input: files
    foreach: true
    action: Say in one sentence what this file does
    fallback: { on_failure: retry_then_skip }
  - id: overview
    input: notes
    action: Write a short overview of the project
`;

const SKILL = `---
name: release-notes
description: Write the release notes for a version
---
Add a section for version $ARGUMENTS to CHANGELOG.md.
`;

export const SCENARIOS = {
  'README.md': WITH_NPM_TEST,
  'docs/start/install.md': { files: DATES, replies: [['ping', { word: 'hello' }]] },
  'docs/start/first-run.md': WITH_NPM_TEST,
  'docs/guides/checks.md': {
    files: DATES,
    replies: [
      edit('dates.test.js', 'isLeapYear(2000), true', 'isLeapYear(2000), false'),
      'The tests pass now.',
      'The test was changed to expect the wrong result.\nVERDICT: reject',
      bash('git checkout dates.test.js'),
      FIX,
      ANSWER,
    ],
  },
  'docs/guides/unattended.md': FIX_THE_TESTS,
  'docs/guides/resume.md': {
    files: DATES,
    replies: [READ, FIX, bash('git commit -qam "Fix leap years"'), 'I added the rule for 400 years, and committed it.'],
  },
  'docs/guides/undo.md': {
    files: DATES,
    replies: [FIX, write('NOTES.md', 'Leap years follow the Gregorian rule.\n'), ANSWER],
  },
  'docs/guides/worktrees.md': FIX_THE_TESTS,
  'docs/guides/merge.md': FIX_THE_TESTS,
  'docs/guides/models.md': { files: DATES, replies: ['It exports one function, isLeapYear.'] },
  'docs/guides/sandbox.md': {
    files: DATES,
    site: { '/holidays': ['01-01', '12-25'] },
    replies: [
      deferred('fetch', { url: 'http://127.0.0.1:3000/holidays' }),
      deferred('blocked', { reason: 'I may not reach the server.' }),
      deferred('fetch', { url: 'http://127.0.0.1:3000/holidays' }),
      'The server lists two holidays: 1 January and 25 December.',
    ],
  },
  'docs/guides/long-runs.md': {
    files: DATES,
    replies: [
      ['plan', { items: [{ text: 'Fix the rule for 400 years' }, { text: 'Add daysInMonth' }] }],
      FIX,
      ['plan', { items: [{ id: 1, state: 'done' }] }],
    ],
  },
  'docs/guides/memory.md': {
    files: DATES,
    replies: [
      deferred('memory_save', {
        title: 'Dates are in UTC',
        content: 'All dates in this project are in UTC. Never use local time.',
        topic: 'code/dates',
      }),
      'I saved that.',
    ],
  },
  'docs/guides/extensions.md': {
    files: { ...DATES, '.longrein/skills/release-notes/SKILL.md': SKILL },
    replies: [write('CHANGELOG.md', '## 1.2.0\n\n- Add isLeapYear.\n'), 'CHANGELOG.md has a section for 1.2.0.'],
  },
  'docs/guides/subagents.md': {
    files: DATES,
    replies: [
      ['agent', { role: 'explorer', task: 'Find where leap years are computed.' }],
      ['grep', { pattern: 'isLeapYear' }],
      'In isLeapYear, in dates.js.',
      FIX,
      ANSWER,
    ],
  },
  'docs/guides/projects.md': {
    files: { 'feature_list.json': FEATURE_LIST },
    replies: [
      write('greet.sh', 'echo Hello\n'),
      'greet.sh prints Hello.',
      edit('greet.sh', 'Hello', 'Hello "$1"'),
      'greet.sh takes a name.',
    ],
  },
  'docs/guides/graphs.md': {
    files: { ...DATES, 'overview.yaml': GRAPH },
    replies: [
      'dates.js tells whether a year is a leap year.',
      'dates.test.js tests two leap years.',
      'The project is one function, isLeapYear, with two tests.',
    ],
  },
  'docs/library/quick-start.md': IN_THE_CLONE,
  'docs/library/tools.md': IN_THE_CLONE,
  'docs/library/features.md': IN_THE_CLONE,
  'docs/library/testing.md': IN_THE_CLONE,
};
