// How snapshots and a rollback scale with a repository's files, beside git.
import { execSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveModel } from './model.mjs';
import { CLI, commitAll, newPlace } from './rig.mjs';

const FILES_IN_FOLDER = 50;
const FILES_DELETED = 10_000;

async function measure(files) {
  const place = newPlace();
  const { cwd, env, node, remove } = place;
  function timed(command) {
    const began = performance.now();
    execSync(command, { cwd, env, stdio: 'ignore' });
    return performance.now() - began;
  }
  for (let at = 0; at < files; at++) {
    const folder = join(cwd, at < FILES_DELETED ? 'doomed' : 'kept', String(Math.floor(at / FILES_IN_FOLDER)));
    if (at % FILES_IN_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${at}.js`), `export const value = ${at};\n`.repeat(30));
  }
  commitAll(place);
  timed('rm -r doomed');
  const restoreMs = timed('git restore doomed');
  timed('sleep 1 && git status && sync');
  const statusMs = timed('git status');

  const commands = ['touch new', 'rm -r doomed'];
  let [writtenMs, megabytes] = [0, 0];
  const { flags } = await serveModel(() => {
    if (commands.length === 1) writtenMs = performance.now() - run.began;
    megabytes = run.megabytes();
    return commands.shift();
  });
  const run = node(CLI, 'run', 'Go.', ...flags);
  await run.ended;
  const { ms: rollbackMs } = await node(CLI, 'rollback', 'last', '--to', '0').ended;
  timed('test -z "$(git status --porcelain)"');
  const beside = (ms, gitMs) => `${Math.round(ms)} ms (git: ${Math.round(gitMs)} ms)`;
  console.log(
    `${files} files: first write ${beside(writtenMs, statusMs)}, rollback ${beside(rollbackMs, restoreMs)}, ${Math.round(megabytes)} MB`,
  );
  remove();
}

export const UNDO = {
  async undo() {
    for (const files of (process.env.FILES ?? '60000').split(',')) await measure(Number(files));
  },
};
