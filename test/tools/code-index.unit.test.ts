import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { project } from '../support/project.ts';

const sh = (command, more = {}) => ['bash', { command, ...more }];
const texts = (results) => results.map(({ text }) => text);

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
