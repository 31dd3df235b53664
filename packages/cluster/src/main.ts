// The commands that Longrein's CLI leaves to this package.
import { mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { withCluster } from './client/client.ts';
import { bringHome } from './client/pull-result.ts';
import { type Cluster, openCluster } from './cluster.ts';
import { readConfig } from './config.ts';
import {
  type ClusterCommands,
  createAppContext,
  findRun,
  homeOf,
  leaveSoon,
  milliseconds,
  type RunHeader,
  readRun,
  refuseChild,
  removeFolder,
  say,
  UsageError,
  useCluster,
} from './kit.ts';
import { postgresJournal } from './postgres/journal.ts';

declare const PACKAGE_VERSION: string;

const { env } = process;
let connected: Cluster;

function whole(flag: string, text: string, least: number): number {
  if (/^\d{1,4}$/.test(text) && Number(text) >= least) return Number(text);
  throw new UsageError(`${flag} is "${text}": expected a whole number from ${least} to 9999.`);
}

async function remoteRun(name: string): Promise<RunHeader> {
  const header = await findRun(createAppContext({}), name);
  refuseChild(header, 'pulled or removed');
  if (!header.isRemote) throw new UsageError(`Run ${header.id} is on this machine, not on the cluster.`);
  return header;
}

const commands: ClusterCommands = {
  version: PACKAGE_VERSION,

  async connect(file) {
    const config = await readConfig(file, env);
    const parent = join(homeOf(env), 'cluster');
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(parent, 'client-'));
    process.once('exit', () => removeFolder(folder));
    connected = await openCluster(config, folder, env, false);
    useCluster((app) => withCluster(connected, app));
  },

  async worker(file, flags) {
    const [slots, drainMs] = [whole('--slots', flags.slots, 1), milliseconds(flags.drainTime)];
    if (!(drainMs < 2 ** 31))
      throw new UsageError(`--drain-time is "${flags.drainTime}": expected a length of time such as 10m.`);
    const { work } = await import('./worker/worker.ts');
    // Temporal's threads would keep the process.
    await work(await readConfig(file, env), env, { slots, drainMs }).finally(leaveSoon);
  },

  async dev(file, flags) {
    const sizes = { workers: whole('--workers', flags.workers, 0), slots: whole('--slots', flags.slots, 1) };
    await (await import('./dev/dev.ts')).dev(file, env, sizes);
  },

  async pull(name) {
    const [app, header] = [createAppContext({}), await remoteRun(name)];
    const task = await readRun(app, header, ({ state }) => state.task);
    for (const note of await bringHome(connected, app, header, task)) say(note);
  },

  async remove(names) {
    const headers = await Promise.all(names.map(remoteRun));
    const gone = await postgresJournal(connected).remove(headers, () => {});
    await postgresJournal(connected).removeUnbegun();
    for (const { id } of gone) say(`Run ${id} is deleted.`);
    const left = headers.filter((header) => !gone.includes(header));
    if (left[0]) throw new UsageError(`Run ${left[0].id} is at work. Cancel it first.`);
  },
};

export default commands;
