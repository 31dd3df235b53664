import { describe, expect, test } from 'vitest';
import { activateProjectScript } from '../../../src/workspace/process/project-environment.ts';
import { bash, project, steps } from '../../support/project.ts';

/** The folders that are added to the PATH, and the virtual environment, from the workspace. */
function added(work, folder, from = folder) {
  const prelude = activateProjectScript(work.path(folder));
  const output = work.sh(`set -eu; cd '${from}'; ${prelude} echo "$PATH|\${VIRTUAL_ENV-}"`);
  return output.trim().replace(`:${work.env.PATH}`, '').replaceAll(`${work.folder}/`, '');
}

describe("a project's environment", () => {
  test.each([
    [['.venv/pyvenv.cfg', 'a/pyvenv.cfg'], '.venv/bin:node_modules/.bin|.venv'],
    [['my env/pyvenv.cfg'], 'my env/bin:node_modules/.bin|my env'],
    [['.env3/pyvenv.cfg'], '.env3/bin:node_modules/.bin|.env3'],
    [['venv/notes'], '.venv/bin:node_modules/.bin|'],
  ])('is found among %j', (names, expected) => {
    expect(added(project(Object.fromEntries(names.map((name) => [name, '']))), '.')).toBe(expected);
  });

  test("reaches up to the repository's root, nearest first, and no further", () => {
    const work = project({ 'node_modules/.bin/a': '', '.venv/pyvenv.cfg': '', 'p/q/web/node_modules/.bin/a': '' });
    expect(added(work, 'p/q')).toBe('p/q/.venv/bin:p/q/node_modules/.bin|');
    work.write('.git/HEAD', '');
    expect(added(work, 'p/q', 'p/q/web')).toBe(
      '.venv/bin:p/q/web/node_modules/.bin:p/q/node_modules/.bin:node_modules/.bin|.venv',
    );
    expect(added(work, 'p/q', '/')).toBe('.venv/bin:p/q/node_modules/.bin:node_modules/.bin|.venv');
  });

  test('is by default that of the folder which the shell is in', () => {
    const work = project({ 'copy/venv/pyvenv.cfg': '' });
    expect(work.sh(`cd copy; ${activateProjectScript()} echo $VIRTUAL_ENV`)).toBe(`${work.path('copy/venv')}\n`);
  });
});

test("the set-up and the check get the project's programs, and not the model's variables", async () => {
  const work = project({ '.gitignore': 'node_modules\n.venv\n', '.venv/pyvenv.cfg': '' });
  work.write('node_modules/.bin/prepare', '#!/bin/sh\necho "$VIRTUAL_ENV" > prepared\n', { mode: 0o755 });
  work.write('.venv/bin/judge', '#!/bin/sh\ntest -f made && test -z "$MODE"\n', { mode: 0o755 });
  const { report } = await work.run(steps([bash('export MODE=lax; touch made')]), {
    settings: { setup: 'prepare', verify: 'judge' },
  });
  expect([report.outcome, work.read('prepared')]).toEqual(['done', `${work.path('.venv')}\n`]);
});
