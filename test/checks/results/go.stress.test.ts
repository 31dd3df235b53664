import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderOf, suite } from '../../support/runners.ts';

const go = folderOf('root=$(go env GOROOT) && echo "$root/bin/go"');

const testFile = (body, imports = '') => `package calc\nimport "testing"\n${imports}\n${body}\n`;
const PASSING = testFile('func TestZero(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }');

const goModule = (files = {}, options = {}) =>
  suite(
    {
      'go.mod': 'module example.com/calc\n\ngo 1.19\n',
      'calc.go': 'package calc\nfunc Add(a, b int) int { return a - b }\n',
      'calc_test.go': testFile(`
func TestZero(t *testing.T) { t.Log("only with -v") }
func TestLater(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("two words", func(t *testing.T) { t.Parallel() })
	t.Run("five", func(t *testing.T) { t.Parallel(); t.Errorf("got %d", Add(2, 3)) })
}`),
      'text/text_test.go': 'package text\nimport "fmt"\nfunc Example() {\nfmt.Println(1)\n// Output: 1\n}\n',
      ...files,
    },
    {
      path: go,
      env: { GOCACHE: resolve('.cache/go'), GOPROXY: 'off', GOTOOLCHAIN: 'local', CGO_ENABLED: '0' },
      ...options,
    },
  );

const STATUSES = {
  'example.com/calc.TestZero': 'passed',
  'example.com/calc.TestLater': 'skipped',
  'example.com/calc.TestTable': 'failed',
  'example.com/calc.TestTable/two_words': 'passed',
  'example.com/calc.TestTable/five': 'failed',
  'example.com/calc/text.Example': 'passed',
};

// The first test compiles the standard library.
describe.skipIf(!go)('go test', { timeout: 300_000 }, () => {
  test('names each test with its file and reason, and prints what it prints without the probe', async () => {
    const work = goModule();
    const { statuses, byId, output, isUnfinished, code } = await work.run('go test ./...');
    expect([statuses, isUnfinished, code]).toEqual([STATUSES, false, 1]);
    expect(byId['example.com/calc.TestTable/five']).toMatchObject({
      file: 'calc_test.go',
      group: 'example.com/calc',
      message: expect.stringContaining('got -1'),
    });
    const withoutTimes = (text) => text.replace(/[\d.]+s\b/g, '');
    expect(withoutTimes(output)).toBe(withoutTimes((await work.runPlain('go test -count=1 ./...')).output));
  });

  test.each([
    'go test -v ./...',
    'go test -json ./...',
    'go test -count=2 -cover ./... >/dev/null',
    'go test -v -exec=env ./...',
    'make test',
    'GOFLAGS=-mod=mod go test ./...',
    'sh ci.sh',
  ])('gives the same results for: %s', async (command) => {
    const work = goModule({
      Makefile: 'test:\n\tgo vet ./...\n\tgo test $(shell go list ./...)\n',
      'ci.sh': 'export GOFLAGS=-mod=mod\ngo test ./...\n',
    });
    expect((await work.run(command)).statuses).toEqual(STATUSES);
  });

  test('gives the same ids in a copy, and under a temp folder with a space in its name', async () => {
    expect((await goModule({}, { tmpName: 'my tmp' }).runInCopy('go test ./...')).statuses).toEqual(STATUSES);
  });

  test('runs tests whose results Go has cached', async () => {
    const work = goModule();
    expect((await work.runPlain('sleep 2; go test ./text; go test ./text')).output).toContain('(cached)');
    for (const _ of [1, 2])
      expect((await work.run('go test ./text')).statuses).toEqual({ 'example.com/calc/text.Example': 'passed' });
  });

  test.each(['go test ./...', 'go test -json ./...'])('a package that does not compile fails: %s', async (command) => {
    const { statuses, byId } = await goModule({ 'calc_test.go': testFile('func TestMul(t *testing.T) { Mul() }') }).run(
      command,
    );
    expect(statuses).toEqual({ 'example.com/calc': 'failed', 'example.com/calc/text.Example': 'passed' });
    expect(byId['example.com/calc']).toMatchObject({
      kind: 'load',
      message: expect.stringContaining('undefined: Mul'),
    });
  });

  test('a panic fails the test that it happens in', async () => {
    const { tests } = await goModule({ 'calc_test.go': testFile('func TestBoom(t *testing.T) { panic("boom") }') }).run(
      'go test',
    );
    expect(tests).toMatchObject([{ status: 'failed', message: expect.stringContaining('boom') }]);
  });

  test.each([
    ['on start', 'import "os"\nfunc init() { os.Exit(0) }\nfunc Add(a, b int) int { return 0 }'],
    ['in a test', 'import "syscall"\nfunc Add(a, b int) int { syscall.Exit(0); return 0 }'],
  ])('an exit %s leaves the run unfinished', async (_, code) => {
    const work = goModule({ 'calc.go': `package calc\n${code}\n`, 'calc_test.go': PASSING });
    expect(await work.run('go test')).toMatchObject({ code: 0, isUnfinished: true, tests: [] });
  });

  test('does not count tests that a test runs or prints', async () => {
    const nested = `func TestOuter(t *testing.T) {
	out, _ := exec.Command("go", "test", "-v", "./text").CombinedOutput()
	fmt.Print(string(out))
}`;
    const work = goModule({ 'calc_test.go': testFile(nested, 'import ("fmt"; "os/exec")') });
    for (const command of ['go test', 'go test -v'])
      expect((await work.run(command)).statuses).toEqual({ 'example.com/calc.TestOuter': 'passed' });
  });

  test('leaves `go run` and the flags of `go env -w` as they are', async () => {
    const work = goModule({
      'calc_test.go': `//go:build extra\n\n${PASSING}`,
      'tool/main.go': 'package main\nfunc main() { println("from the tool") }\n',
    });
    await work.runPlain('go env -w GOFLAGS=-tags=extra');
    const { statuses, output } = await work.run('go run ./tool && go test');
    expect([statuses, output.split('\n')[0]]).toEqual([{ 'example.com/calc.TestZero': 'passed' }, 'from the tool']);
  });
});
