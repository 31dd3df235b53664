import { describe, expect, test } from 'vitest';
import { compareRuns } from '../../../src/checks/compare-runs.ts';
import { folderOf, suite } from '../../support/runners.ts';

const report = (cases) => `<?xml version="1.0"?>\n<testsuite name="Sums">${cases}</testsuite>\n`;
const ONE = report('<testcase classname="Sums" name="one"/>');
const outcome = (ran) => ({ end: { how: 'exited', code: ran.code }, report: ran });

describe('JUnit XML', () => {
  test('gives each kind of result, from a file with a BOM, CRLF and control characters', async () => {
    const xml = `\ufeff<?xml version="1.0"?>\r\n<!-- <testcase name="no"/> -->\r\n<testsuites><testsuite name="Sums">
      <testcase classname="Sums" name="a &lt; b" file="test/sums.rb"><system-out><![CDATA[<failure/>\x1b[0m]]></system-out></testcase>
      <testcase classname="Sums" name="fails"><failure message="got 1"/></testcase>
      <testcase classname="Sums" name="throws"><error>no file\n    at line 3</error></testcase>
      <testcase classname="Sums" name="later"><skipped/></testcase>
      <testcase classname="Sums" name="off" status="notrun"/>
      <testcase classname="Sums" name="luck"><flakyFailure message="once"/></testcase>
      <testcase classname="Sums" name="[1] calc.Pair@1b6d3586"/>
      <testsuite name="inner"><testcase name="twice"/><testcase name="twice"/></testsuite>
    </testsuite></testsuites>`;
    const { tests } = await suite({ data: xml }).run('mkdir out; cp data out/Results.XML');
    expect(tests).toMatchObject([
      { id: 'Sums > a < b', status: 'passed', file: 'test/sums.rb' },
      { id: 'Sums > fails', status: 'failed', message: 'got 1' },
      { id: 'Sums > throws', status: 'failed', message: 'no file' },
      { id: 'Sums > later', status: 'skipped' },
      { id: 'Sums > off', status: 'skipped' },
      { id: 'Sums > luck', status: 'passed', isFlaky: true },
      { id: 'Sums > [1] calc.Pair' },
      { id: 'Sums > inner > twice' },
      { id: 'Sums > inner > twice #2' },
    ]);
  });

  test.each([
    ['is left from an earlier run', 'sh -c true'],
    ['is reached through a link', 'cp junit.xml ../outside.xml; ln -s ../outside.xml new.xml; ln -s .. up'],
    ['is a pipe', 'mkfifo new.xml'],
    ['is test data that the build copied', 'mkdir -p target/test-classes; cp junit.xml target/test-classes'],
    ['is in the temp folder, and not named by the command', 'cd $TMPDIR; cp ../work/junit.xml .'],
    ['is another kind of XML', 'echo "<coverage><testcase/></coverage>" >coverage.xml'],
  ])('does not count a file that %s', async (_, command) => {
    const work = suite({ 'junit.xml': ONE });
    work.sh('touch -t 209901010000 junit.xml; sleep 0.05');
    expect(await work.run(command)).toMatchObject({ tests: [], unreadable: [] });
  });

  test('is found where the command names it in the temp folder', async () => {
    expect((await suite({ data: ONE }).run('cp data "$TMPDIR/out.xml"')).statuses).toEqual({ 'Sums > one': 'passed' });
  });

  test.each([
    ['head -c 70 data', /TEST-b.xml: it is cut off/],
    ['true', /TEST-b.xml: it is empty/],
    ['cat data; head -c 33000000 /dev/zero', /TEST-b.xml: it is larger than/],
  ])('that is written by `%s` is named as unreadable, and its tests are not lost', async (writer, why) => {
    const work = suite({ data: ONE, other: report('<testcase name="two"/>') });
    const before = await work.run('cp other TEST-a.xml; cp data TEST-b.xml');
    const now = await work.run(`cp other TEST-a.xml; (${writer}) >TEST-b.xml`);
    expect(now.unreadable).toEqual([{ source: 'JUnit XML', why: expect.stringMatching(why) }]);
    expect(compareRuns(outcome(before), outcome(now))).toMatchObject({ lost: [], unread: ['JUnit XML'] });
  });

  test('that Gradle calls up to date counts, but not that of its other projects', async () => {
    const work = suite({
      'server/build/test-results/test/TEST-Sums.xml': ONE,
      'server/old/build/test-results/test/TEST-Old.xml': report('<testcase name="old"/>'),
    });
    work.sh('sleep 0.05');
    expect((await work.run('echo "> Task :test UP-TO-DATE"')).statuses).toEqual({ 'Sums > one': 'passed' });
  });
});

describe('TAP', () => {
  const printed = (text) => suite({ tap: text }).run('cat tap');

  test('gives each kind of result, with subtests', async () => {
    const lines = [
      'TAP version 14',
      '1..4',
      'ok 1 - adds',
      'not ok 2 - divides',
      '  ---',
      '  message: by zero',
      '  ...',
    ];
    const more = ['not ok 3 - later # TODO', '    ok 1 - inner # SKIP', '    1..1', 'ok 4 - outer # time=3ms'];
    const { statuses, byId, isUnfinished } = await printed([...lines, ...more].join('\r\n'));
    expect(statuses).toEqual({
      adds: 'passed',
      divides: 'failed',
      later: 'skipped',
      'outer > inner': 'skipped',
      outer: 'passed',
    });
    expect([byId.divides.message, isUnfinished]).toEqual(['by zero', false]);
  });

  test.each(['1..2\nok 1\n', 'TAP version 13\nok 1\n', '1..1\nok 1\nBail out!\n'])('%j is unfinished', async (text) => {
    expect((await printed(text)).isUnfinished).toBe(true);
  });

  test('lines that only look like it are not tests', async () => {
    expect(await printed('ok\nok 1 file copied\nnot ok at all\n')).toMatchObject({ tests: [], isUnfinished: false });
  });

  test.skipIf(!folderOf('perl -MTest::More -e 1 && command -v perl'))('is read from Perl', async () => {
    const work = suite({ 'a.t': "use Test::More; is(1, 1, 'same'); is(1, 2, 'differs'); done_testing;" });
    expect((await work.run('perl a.t')).statuses).toEqual({ same: 'passed', differs: 'failed' });
  });
});
