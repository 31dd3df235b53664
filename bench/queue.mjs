// What a queue costs for each task, and whether its disk and memory grow with the number of tasks.
import { execSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveModel } from './model.mjs';
import { CLI, commitAll, newPlace } from './rig.mjs';

const FILES = 5000;
const DEPENDENCY_FILES = 10_000;
const DEPENDENCY_BYTES = 200e6;
const FILES_IN_FOLDER = 25;

function writeFiles(root, count, contentOf) {
  for (let at = 0; at < count; at++) {
    const folder = join(root, `part-${Math.floor(at / FILES_IN_FOLDER)}`);
    if (at % FILES_IN_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${at}.js`), contentOf(at));
  }
}

async function measure(tasks, concurrency, check) {
  const place = newPlace();
  const { cwd, env, node, remove } = place;
  const shell = (command) => execSync(command, { cwd, env, encoding: 'utf8' });
  writeFiles(join(cwd, 'src'), FILES, (at) => `export const value = ${at};\n`.repeat(30));
  writeFiles(join(cwd, 'node_modules'), DEPENDENCY_FILES, (at) =>
    `// ${at}`.padEnd(DEPENDENCY_BYTES / DEPENDENCY_FILES),
  );
  writeFileSync(join(cwd, '.gitignore'), 'node_modules\n');
  writeFileSync(
    join(cwd, 'tasks.md'),
    Array.from({ length: tasks }, (_, at) => `- Add the file number ${at}.\n`).join(''),
  );
  commitAll(place);
  shell('git gc -q && sync');

  // The model and the check take no time, so all that is measured is Longrein's own. Measuring the disk is taken out.
  const samples = [];
  let [begun, measuringMs] = [0, 0];
  const diskMegabytes = () => Number.parseInt(shell(`du -sm "${env.LONGREIN_HOME}" 2>/dev/null || true`), 10);
  const { flags } = await serveModel((body) => {
    if (body.includes('tool_call_id')) return undefined;
    if (++begun % Math.ceil(tasks / 4) === 0) {
      const began = performance.now();
      samples.push(`task ${begun}: ${diskMegabytes()} MB of disk, ${Math.round(run.megabytes('VmRSS'))} MB of memory`);
      measuringMs += performance.now() - began;
    }
    return `echo done > src/new-${/file number (\d+)/.exec(body)[1]}.js`;
  });
  const run = node(CLI, 'queue', 'tasks.md', ...check, '--concurrency', String(concurrency), ...flags);
  const { ms } = await run.ended;
  const branches = Number(shell("git branch --list 'longrein/*' | wc -l"));
  if (branches !== tasks) throw new Error(`${tasks} tasks left ${branches} branches.`);
  console.log(
    `${tasks} tasks, ${concurrency} at once, ${check.length ? 'with' : 'without'} a check: ${Math.round((ms - measuringMs) / tasks)} ms for each`,
  );
  for (const sample of [...samples, `at the end: ${diskMegabytes()} MB of disk`]) console.log(`  ${sample}`);
  remove();
}

export const QUEUE = {
  async queue() {
    for (const concurrency of (process.env.CONCURRENCY ?? '2').split(','))
      for (const check of [['--verify', 'ls src/new-*'], []])
        await measure(Number(process.env.TASKS ?? 200), Number(concurrency), check);
  },
};
