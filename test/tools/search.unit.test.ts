import { expect, test } from 'vitest';
import { createPathMatcher } from '../../src/checks/path-matcher.ts';
import { createRestrictedPathMatcher } from '../../src/workspace/files/path-rules.ts';
import { matchesAllowPattern } from '../../src/workspace/files/workspace-paths.ts';
import { formatReadablePatch } from '../../src/workspace/snapshots/patch.ts';
import { project } from '../support/project.ts';

const textsOf = async (work, ...steps) => (await work.calls(...steps)).map(({ text }) => text);
const symbol = (name) => ['tool_call', { name: 'symbol', arguments: { name } }];

test.each([
  ['web/(shop)/**/*.tsx', 'web/(shop)/[sku]/view.tsx'],
  ['web/(shop)/[sku]/*.[jt]sx', 'web/(shop)/[sku]/view.tsx'],
  ['web/(shop)/**/*.{ts,tsx}', 'web/(shop)/[sku]/view.tsx'],
  ['web/(shop)/**/*.@(ts|tsx)', 'web/(shop)/[sku]/view.tsx'],
  ['web/[[...rest]]/*', 'web/[[...rest]]/view.tsx'],
  ['web/(..)photo/[...rest].*', 'web/(..)photo/[...rest].tsx'],
  ['web/\\(shop\\)/[...rest]/*', 'web/(shop)/[...rest]/view.tsx'],
  ['{{project.name}}/*.py', '{{project.name}}/setup.py'],
])('the glob %s fits %s in searches, rules and --protect', async (glob, path) => {
  const other = 'web/other/view.tsx';
  const work = project({ [path]: 'price\n', [other]: 'price\n' }, 'full');
  const found = await textsOf(work, ['find', { pattern: glob }], ['grep', { pattern: 'price', glob }]);
  expect(found).toEqual([path, `${path}:1:price`]);

  const context = { root: work.folder, env: {} };
  const isDenied = createRestrictedPathMatcher(context, [glob]);
  const verdicts = (each) => [
    createPathMatcher([glob])(each),
    isDenied(work.path(each)),
    matchesAllowPattern(context, work.path(each), glob),
  ];
  expect([verdicts(path), verdicts(other)]).toEqual([Array(3).fill(true), Array(3).fill(false)]);
});

test('searches go through links, name a file once, and survive loops and broken links', async () => {
  const work = project({ '../shared/tax.ts': 'rate tax\n', 'src/cart.ts': 'rate cart\n' }, 'full');
  work.sh('ln -s ../shared lib; ln -s src again; ln -s . loop; ln -s nowhere broken.ts; ln -s src/cart.ts alias.txt');
  expect(
    await textsOf(
      work,
      ['find', { pattern: '*.ts' }],
      ['find', { pattern: 'again/*.ts' }],
      ['find', { pattern: 'alias' }],
      ['grep', { pattern: 'rate', glob: '**/*.ts' }],
      ['grep', { pattern: 'tax' }],
    ),
  ).toEqual([
    'lib/tax.ts\nsrc/cart.ts',
    'again/cart.ts',
    'alias.txt',
    'lib/tax.ts:1:rate tax\nsrc/cart.ts:1:rate cart',
    'lib/tax.ts:1:rate tax',
  ]);
});

test('a link does not lead a search into what a rule denies', async () => {
  const work = project({ 'private/plan.txt': 'merger\n', 'longrein.yaml': 'deny: ["read(private/**)"]\n' }, 'full');
  work.sh('ln -s private open; ln -s private/plan.txt note.txt');
  const found = await textsOf(work, ['find', { pattern: '*.txt' }], ['grep', { pattern: 'merger', glob: '*.txt' }]);
  expect(found).toEqual([expect.stringMatching(/^No files/), expect.stringMatching(/^No matches/)]);
});

test.each([
  ['.gitignore above the repository', '../.gitignore', 'git init -q'],
  ['.ignore above the repository', '../.ignore', 'git init -q'],
  ['.gitignore above a folder without git', '../.gitignore', 'true'],
  ['repository that ignores the workspace', '../.gitignore', 'git init -q ..'],
])('a %s hides nothing, and the rules within still hold', async (_, file, prepare) => {
  const source = 'export function addToCart() {}\n';
  const work = project({ [file]: '*\n', '.gitignore': '/out\n', 'src/cart.js': source, 'out/cart.js': source }, 'full');
  work.sh(prepare);
  const [all, below, hits, definition] = await textsOf(
    work,
    ['find', { pattern: '*.js' }],
    ['find', { pattern: '*.js', path: 'src' }],
    ['grep', { pattern: 'addToCart' }],
    symbol('addToCart'),
  );
  expect([all, below, hits]).toEqual(['src/cart.js', 'src/cart.js', `src/cart.js:1:${source.trim()}`]);
  expect(definition).toContain('src/cart.js');
});

test.each(['little', 'big'])('%s-endian UTF-16 is read, searched, indexed and edited', async (order) => {
  const encode = (text) => {
    const bytes = Buffer.from(`\ufeff${text}`, 'utf16le');
    return order === 'big' ? bytes.swap16() : bytes;
  };
  const work = project({ 'cart.js': encode('function addToCart() {\r\n  return "é";\r\n}\r\n') }, 'full');
  const [page, hits, definition] = await textsOf(
    work,
    ['read', { path: 'cart.js' }],
    ['grep', { pattern: 'é' }],
    symbol('addToCart'),
    ['edit', { path: 'cart.js', old_string: '"é"', new_string: '"日本"' }],
  );
  expect(page).toContain('return "é";');
  expect(hits).toBe('cart.js:2:  return "é";');
  expect(definition).toMatch(/cart\.js:1.*function addToCart/s);
  expect(work.read('cart.js', 'hex')).toBe(
    encode('function addToCart() {\r\n  return "日本";\r\n}\r\n').toString('hex'),
  );
});

test('a patch for a reviewer shows the lines of a file in UTF-16', () => {
  const content = (entry) => Buffer.from(`\ufeff${entry.split(' ')[2]}\n`, 'utf16le');
  const patch = formatReadablePatch({ path: 'a.cs', before: 'file 644 old', after: 'file 644 né' }, { content });
  expect(patch).toContain('@@\n-old\n+né\n');
});
