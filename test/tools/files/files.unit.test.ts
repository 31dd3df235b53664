import { lstatSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { project } from '../../support/project.ts';

const read = (path, more = {}) => ['read', { path, ...more }];
const edit = (path, old_string, new_string, more = {}) => ['edit', { path, old_string, new_string, ...more }];
const write = (path, content) => ['write', { path, content }];
const texts = (results) => results.map(({ text }) => text);

describe('read', () => {
  test('pages through numbered lines, and says how to go on', async () => {
    const work = project({ 'a.txt': Array.from({ length: 900 }, (_, index) => `line ${index + 1}\r\n`).join('') });
    const [first, last, tail, past] = texts(
      await work.calls(
        read('a.txt'),
        read('a.txt', { offset: 899 }),
        read('a.txt', { offset: -1 }),
        read('a.txt', { offset: 901 }),
      ),
    );
    expect(first).toMatch(/^1\tline 1\n.*\n400\tline 400\n\[Lines 1-400 of 900. Go on with offset 401.\]$/s);
    expect([last, tail]).toEqual(['899\tline 899\n900\tline 900', '900\tline 900']);
    expect(past).toContain('only 900 lines');
  });

  test('is bounded however long the lines are', async () => {
    const [{ text }] = await project({ 'min.js': `${'x'.repeat(5000)}\n`.repeat(400) }).calls(
      read('min.js', { limit: 9999 }),
    );
    expect(text.length).toBeLessThan(33_000);
    expect(text).toMatch(/4,000 more characters.*Go on with offset.*cut -c/s);
  });

  test('lists a folder, names what is near a missing path, and never opens a pipe or shows a binary', async () => {
    const work = project({ 'src/dates.ts': '', 'src/lib/x.ts': '', 'a.bin': Buffer.from([1, 0, 2]) });
    work.sh('mkfifo pipe; truncate -s 40M big.log');
    const results = await work.calls(
      read('src'),
      read('date.ts'),
      read('pipe'),
      read('a.bin'),
      read('big.log'),
      read('a.bin/x'),
      read('src/dates.ts'),
    );
    expect(texts(results)).toEqual([
      'src is a folder of 2 entries:\ndates.ts\nlib/',
      'date.ts does not exist. Near it: src/dates.ts',
      ...[/pipe or socket/, /binary/, /up to 32 MB.*sed/, /one of its folders is a file/, /is empty/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    ]);
  });
});

describe('edit', () => {
  test('keeps the mode, symbolic links and hard links', async () => {
    const work = project({ 'run.sh': 'echo one\n', 'a.txt': 'one\n' });
    work.sh('chmod 751 run.sh; ln -s run.sh link.sh; ln a.txt b.txt; ln -s later.txt dangling');
    await work.calls(edit('link.sh', 'one', 'two'), edit('a.txt', 'one\n', '2'), write('dangling', 'new'));
    expect(['run.sh', 'b.txt', 'later.txt'].map((name) => work.read(name))).toEqual(['echo two\n', '2', 'new']);
    expect(statSync(work.path('run.sh')).mode & 0o777).toBe(0o751);
    expect(lstatSync(work.path('link.sh')).isSymbolicLink()).toBe(true);
  });

  test('keeps a legacy encoding, and refuses what it cannot hold', async () => {
    const work = project({ 'a.txt': Buffer.from('caf\xe9 one\n', 'latin1') });
    const results = await work.calls(edit('a.txt', 'café one', 'thé two'), edit('a.txt', 'two', '二'));
    expect(work.read('a.txt', 'latin1')).toBe('th\xe9 two\n');
    expect(results[1].text).toContain('not UTF-8');
  });

  test('says where the nearest text, or each match, is', async () => {
    const work = project({ 'a.txt': 'header\n\nconst total = price * count;\nreturn total;\nsame\nsame\n' });
    const results = await work.calls(
      edit('a.txt', 'const total = price * amount;', 'x'),
      edit('a.txt', 'same', 'x'),
      edit('a.txt', '1\theader', 'x'),
      edit('a.txt', 'same', 'x', { replace_all: true }),
    );
    expect(texts(results)).toEqual([
      expect.stringContaining('3\tconst total = price * count;'),
      expect.stringContaining('at lines 5, 6'),
      expect.stringContaining('Leave out the line numbers'),
      'Edited a.txt in 2 places.',
    ]);
  });

  test.each([
    ['a.js', 'const a = [1];\n', '[1]', '[1'],
    ['a.ts', 'let a: Map<string, number>;\n', 'number>', 'number'],
    ['a.tsx', 'const a = <b>x</b>;\n', '</b>', '</b'],
    ['a.py', 'def f(x):\n    return x\n', '(x)', '(x'],
    ['dedent.py', 'def f(x):\n    return x\n', '    return', 'return'],
    ['indent.py', 'def f(x):\n    y = x\n    return y\n', '    return', '      return'],
    ['else.py', 'if a:\n    b\nelse:\n    c\n', 'else', '  else'],
    ['try.py', 'try:\n    b\nexcept E:\n    c\n', 'except E:\n', ''],
    ['print.py', 'print("x")\n', '("x")', ' "x"'],
    ['stray.sh', 'if a; then\n  b\nfi\n', 'fi', 'fi\nfi'],
    ['twice.yaml', 'a: 1\nb: 2\n', 'b:', 'a:'],
    ['a.go', 'package a\nfunc f() {}\n', '{}', '{'],
    ['a.rs', 'fn f() { g(); }\n', 'g()', 'g('],
    ['A.java', 'class A { int a = 1; }\n', '1;', '1'],
    ['a.c', 'int f() { return 1; }\n', '1;', '1'],
    ['a.cpp', 'class A { int a; };\n', '};', ';'],
    ['a.sh', 'if true; then a; fi\n', ' fi', ''],
    ['a.json', '{"a": 1}\n', '1', '1,'],
    ['a.yaml', 'a: [1]\nb: 2\n', '[1]', '[1'],
  ])('refuses to break %s, unless the model insists', async (path, content, from, to) => {
    const work = project({ [path]: content });
    const untouched = () => expect(work.read(path)).toBe(content);
    const [refusal, insisted] = await work.calls(edit(path, from, to), untouched, edit(path, from, to));
    expect(refusal.text).toMatch(/^Not changed: it would add a syntax error at line \d.*\n\d\t/s);
    expect(insisted.status).toBe('ok');
    expect(work.read(path)).toBe(content.replace(from, to));
  });

  test.each([
    ['broken.js', 'const a = ;\nconst b = ;\n', 'a = ;', 'a = 1;'],
    ['tsconfig.json', '{"a": 1}\n', '1', '1, // why\n'],
    ['a.py', 'if a: b; c\nelse:\n    # note\n    d = (1,\n  2)\n    é = 1; e\n', 'b;', 'z;'],
  ])('lets a sound change to %s through', async (path, content, from, to) => {
    expect((await project({ [path]: content }).calls(edit(path, from, to)))[0].text).toMatch(
      /^Edited [\w.]+ at line 1\.$/,
    );
  });
});

describe('a change that the model has not seen', () => {
  test('is not overwritten, but shown', async () => {
    const work = project({ 'a.txt': 'one\n' });
    const kept = () => expect(work.read('a.txt')).toBe('one\ntheirs\n');
    const results = await work.calls(
      read('a.txt'),
      () => work.write('a.txt', 'one\ntheirs\n'),
      write('a.txt', 'ONE\n'),
      kept,
      write('a.txt', 'ONE\ntheirs\n'),
    );
    expect(results[1].text).toMatch(/changed since you read it.*2\ttheirs/s);
    expect(work.read('a.txt')).toBe('ONE\ntheirs\n');
  });

  test('survives an edit beside it, which does not count as seeing it', async () => {
    const work = project({ 'a.txt': 'one\n' });
    const change = () => work.write('a.txt', 'one\ntheirs\n');
    const results = await work.calls(
      read('a.txt'),
      change,
      edit('a.txt', 'e', 'E', { replace_all: true }),
      edit('a.txt', 'one', '1'),
      write('a.txt', '1\n'),
    );
    expect(results.map(({ status }) => status)).toEqual(['ok', 'error', 'ok', 'error']);
    expect(work.read('a.txt')).toBe('1\ntheirs\n');
  });

  test('includes the lines that a page left out, until they have been read too', async () => {
    const work = project({ 'a.txt': 'line\n'.repeat(1000) });
    const page = (offset) => read('a.txt', { offset, limit: 600 });
    const results = await work.calls(
      page(1),
      edit('a.txt', 'line', 'LINE', { replace_all: true }),
      write('a.txt', 'x'),
      page(601),
      write('a.txt', 'x'),
    );
    expect([results[2].text, results[4].status]).toEqual([expect.stringContaining('not read, from 601 on'), 'ok']);
  });

  test('includes a file that was never read', async () => {
    const work = project({ 'a.txt': 'precious\n'.repeat(1000) });
    expect((await work.calls(write('a.txt', 'x')))[0].text).toContain('Read it first');
    expect(work.read('a.txt')).toHaveLength(9000);
  });
});

describe('write', () => {
  test("keeps a file's byte order mark and line ends", async () => {
    const work = project({ 'a.txt': '\ufeffone\r\ntwo\r\n' });
    await work.calls(read('a.txt'), write('a.txt', 'uno\ndos\ntres\n'));
    expect(work.read('a.txt')).toBe('\ufeffuno\r\ndos\r\ntres\r\n');
  });

  test('makes a new file with its folders, and points out its syntax error', async () => {
    const work = project();
    expect((await work.calls(write('new/a.js', 'let a = ;\n')))[0].text).toMatch(
      /^Created new\/a.js.*syntax error at line 1/s,
    );
    expect(work.read('new/a.js')).toBe('let a = ;\n');
  });
});

describe('grep and find', () => {
  const files = {
    '.gitignore': 'secret.ts\nbuilt/\n',
    'secret.ts': 'needle',
    'built/a.ts': 'needle',
    '.hidden/b.ts': 'needle\r\n',
    'src/c.ts': 'x\n-f(needle\n',
    'd.md': 'needle',
  };

  test('honour ignore files, with a glob too, and look into hidden folders', async () => {
    const results = await project(files).calls(
      ['grep', { pattern: 'needle$', glob: '*.ts' }],
      ['grep', { pattern: 'needle', path: 'built' }],
      ['grep', { pattern: 'needle', path: 'src', glob: 'src/*.ts' }],
      ['find', { pattern: '**/*.ts' }],
      ['find', { pattern: 'C.T' }],
    );
    expect(texts(results)).toEqual([
      '.hidden/b.ts:1:needle\nsrc/c.ts:2:-f(needle',
      'built/a.ts:1:needle',
      'src/c.ts:2:-f(needle',
      '.hidden/b.ts\nsrc/c.ts',
      'src/c.ts',
    ]);
  });

  test('take a pattern that is no regular expression, or looks like a flag, as text', async () => {
    const [{ text }] = await project(files).calls(['grep', { pattern: '-f(needle' }]);
    expect(text).toMatch(/plain text.*src\/c.ts:2:/s);
  });

  test('understand grep\'s habits: lines of context, --include, and \\| for "or"', async () => {
    const results = await project(files).calls(
      ['grep', { pattern: 'needle', path: 'src/c.ts', '-B': 1 }],
      ['grep', { pattern: 'pin\\|needle', include: '*.md' }],
    );
    expect(texts(results)).toEqual(['1-x\n2:-f(needle', expect.stringMatching(/"or".*\nd.md:1:needle$/)]);
  });

  test('give totals and counts past 50 hits', async () => {
    const many = Object.fromEntries(
      Array.from({ length: 60 }, (_, index) => [`src/f${index}.txt`, 'needle\n'.repeat(index + 1)]),
    );
    const [grep, find] = texts(
      await project(many).calls(['grep', { pattern: 'needle' }], ['find', { pattern: '*.txt' }]),
    );
    expect(grep).toMatch(/^1,830 matching lines in 60 files.*Narrow.*\nsrc\/f59.txt: 60\n.*\[and 10 more files\]$/s);
    expect(find).toMatch(/^60 files.*\nsrc\/: 60$/s);
  });
});

test('an edit that is like nothing in a short file is shown the file', async () => {
  const [{ text }] = await project({ list: 'milk\neggs\n' }).calls([
    'edit',
    { path: 'list', old_string: 'quinoa', new_string: '' },
  ]);
  expect(text).toContain('This is the whole file:\n1\tmilk\n2\teggs');
});
