// Runs a command with real test runners in a folder of its own, and reads the result of each test as a check does.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { watchTests } from '../../src/checks/results/index.ts';
import { COMMON_JS, project } from './project.ts';

/** The folder of the path that `command` prints. Tests that need it are skipped without it, but never in CI. */
export function folderOf(command) {
  try {
    return dirname(execFileSync('bash', ['-c', command], { encoding: 'utf8', stdio: 'pipe' }).trim());
  } catch (error) {
    if (process.env.CI) throw error;
    return undefined;
  }
}

// These paths lead past any version manager's shim.
export const python = folderOf(
  "for each in python3 /usr/bin/python3; do $each -c 'import pytest, sys; print(sys.executable)' && exit; done",
);
export const cargo = folderOf('rustup which cargo || command -v cargo');

export function suite(files, { path = '', env = {}, tmpName = 'tmp' } = {}) {
  const work = project({ ...COMMON_JS, ...files });
  const [root, tmp, outputPath] = ['.', `../${tmpName}`, '../output'].map(work.path);
  mkdirSync(tmp);
  const PATH = [path, work.env.PATH, resolve('node_modules/.bin')].filter(Boolean).join(':');

  /** As in the user's shell, with no probe. */
  async function runPlain(script, folder = root) {
    const output = openSync(outputPath, 'w');
    const options = { cwd: folder, env: { HOME: work.env.HOME, TMPDIR: tmp, PATH, ...env } };
    const [code] = await once(spawn('bash', ['-c', script], { ...options, stdio: ['ignore', output, output] }), 'exit');
    closeSync(output);
    return { code, output: readFileSync(outputPath, 'utf8') };
  }

  async function run(command, folder = root) {
    const watch = await watchTests({ command, root: folder, writtenTo: folder, tmp: { seen: tmp, real: tmp } });
    const ran = await runPlain(watch.prelude + command, folder);
    const report = await watch.collect({ outputPath });
    return {
      ...ran,
      ...report,
      statuses: Object.fromEntries(report.tests.map(({ id, status }) => [id, status])),
      byId: Object.fromEntries(report.tests.map((test) => [test.id, test])),
    };
  }

  /** In a copy of the folder at another path. */
  function runInCopy(command) {
    work.sh('cp -r . "../a copy"');
    return run(command, work.path('../a copy'));
  }
  return { ...work, run, runPlain, runInCopy };
}
