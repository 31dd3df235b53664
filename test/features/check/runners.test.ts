// The results of real runners as a whole run uses them: in the sandbox, and with other files in place of the workspace's.
import { expect, test } from 'vitest';
import { append, python, pythonRepository, repository } from '../../support/checked-work.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { project } from '../../support/project.ts';

test.skipIf(!python)('mending the code that a conftest.py imports is proved', async () => {
  const work = pythonRepository({ 'conftest.py': 'import calc\n', 'calc.py': 'def add(a, b):\n    return a +\n' });
  const { ending, report } = await work.job(["sed -i 's/a +/a + b/' calc.py"]);
  expect([ending, report.proof.tests.length]).toEqual(['done answered', 2]);
});

const RUNNER = `for name in $(ls tests); do
  if sh tests/$name; then echo "<testcase name='$name'/>"; else echo "<testcase name='$name'><failure/></testcase>"; fi
done | sed '1s/^/<testsuite name="sh">/; $s|$|</testsuite>|' >junit.xml
! grep -q failure junit.xml
`;
const WITH_REPORT = { '.gitignore': 'junit.xml\n', 'run.sh': RUNNER, 'tests/old': 'test -f calc\n', calc: '' };

test('a JUnit report from a run on the starting code names the tests that prove the work', async () => {
  const work = repository(WITH_REPORT, 'sh run.sh');
  const { ending, report } = await work.job([append('calc', 'add'), append('tests/new', 'grep -q add calc')]);
  expect([ending, report.proof.tests]).toEqual(['done answered', ['sh > new']]);
});

test('the bundled command reads a JUnit report', async () => {
  const work = project({ ...WITH_REPORT, 'tests/new': 'grep -q add calc\n' });
  const { flags } = await endpoint([runs('echo add >calc'), says('Done.')]);
  await work.cli('run', 'Add.', '--verify', 'sh run.sh', ...flags);
  expect(JSON.parse((await work.cli('show', 'last', '--json')).stdout).proof.tests).toEqual(['sh > new']);
});
