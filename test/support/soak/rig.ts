// A home, a workspace and a data folder on one small disk, and the built CLI at work on it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { processesOf } from '../leftovers.ts';
import { project } from '../project.ts';
import { smallDisk } from './disk.ts';
import { filesFor } from './job.ts';

const CLI = resolve(JSON.parse(readFileSync('package.json', 'utf8')).bin.longrein);

export async function rig(megabytes, more) {
  const { base, folder, env: usual } = project({}, 'auto');
  const disk = await smallDisk(base, megabytes);
  const env = { ...usual, TMPDIR: `${base}/tmp`, ...more };
  const outside = (...names) => join(disk.outside, ...names);
  const processes = () => processesOf(base).filter(({ pid }) => pid !== disk.holder);
  const children = [];
  onTestFinished(() => {
    for (const child of children) child.kill('SIGKILL');
  });

  function start(...words) {
    const [program, ...args] = [...disk.enter, 'sh', '-c', 'cd "$0" && exec "$@"', folder, ...words];
    const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    children.push(child);
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => Object.assign(seen, { [name]: seen[name] + text }));
    return { child, seen, ended: once(child, 'close').then(([code, signal]) => ({ code: code ?? signal, ...seen })) };
  }

  mkdirSync(outside('tmp'));
  for (const [name, text] of Object.entries(filesFor(base))) {
    mkdirSync(dirname(outside(name)), { recursive: true });
    writeFileSync(outside(name), text);
  }
  const sh = async (command) => (await start('sh', '-c', command).ended).stdout;
  await sh('git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start');
  const spawnCli = (...args) => start(process.execPath, CLI, ...args);
  return { disk, outside, processes, sh, spawnCli, cli: (...args) => spawnCli(...args).ended };
}
