// Puts a run's workspace together from its settings: what it may touch, what runs its commands, and its snapshots.

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { bytesOf } from '../core/bytes.ts';
import { depthOf } from '../core/children.ts';
import { milliseconds } from '../core/duration.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import { rulesOf } from '../core/rules.ts';
import { isSecretName } from '../core/secrets.ts';
import type { Snapshots } from '../core/snapshots.ts';
import type { Access, Mount, Sandbox, Workspace } from '../core/workspace.ts';
import { type Env, withoutKeys } from '../models/providers.ts';
import { channelsIn } from '../workspace/channels.ts';
import { commandsIn } from '../workspace/commands.ts';
import { directLauncher } from '../workspace/direct.ts';
import { markDeath } from '../workspace/guard.ts';
import { isInside, pathFits, statOf } from '../workspace/paths.ts';
import type { Box } from '../workspace/sandbox/box.ts';
import { bubblewrap } from '../workspace/sandbox/bubblewrap.ts';
import { docker } from '../workspace/sandbox/docker.ts';
import { type Backend, sandboxLauncher } from '../workspace/sandbox/keeper.ts';
import { accessIn, credentialsIn, mountsOf } from '../workspace/sandbox/mounts.ts';
import { createGate } from '../workspace/sandbox/proxy.ts';
import { seatbelt } from '../workspace/sandbox/seatbelt.ts';
import { openSnapshots } from '../workspace/snapshots/snapshots.ts';
import type { Site } from './runs.ts';
import { configOf, type RunSettings, resolveSettings, schemaOf } from './settings.ts';

/** Through these a file tool would reach the harness's own environment, and its keys. */
const NOT_FILES = ['/proc', '/sys', '/dev'];

/** What a child's workspace takes from its parent's. */
export interface Surroundings {
  /** Folders that the sandbox would hide: of the user's skills and plugins, and the outputs and workspaces of the runs above. */
  shown: string[];
  packages?: string;
  hidden?: string[];
  /** These are not passed on, and with them nothing but a sandbox will do. */
  mounts?: Mount[];
  /** The parent's sandbox has started, or why it has not. */
  sandbox?: { problem?: string };
}

export type OpenWorkspace = Workspace & { forChildren: Surroundings; close(): Promise<void> };

export async function openWorkspace(
  site: Site,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  around: Surroundings,
): Promise<OpenWorkspace> {
  const { folder: root, id, isRemote } = header;
  // The name that its processes are known by. Two workers of one machine may both have a run, one of them no longer by right.
  const run = isRemote ? `${id}_on_${process.pid}` : id;
  const { scratch, outputs, folders } = writer;
  const isFull = settings.permission === 'full';
  const shown = [join(folders.run, 'outputs'), ...around.shown.filter((folder) => folder !== root)];
  const [annex, caches] = [join(folders.run, 'annex'), around.packages ?? join(folders.workspace, 'packages')];
  const box = boxOf(
    { run, root, data: site.home, tmp: join(folders.run, 'tmp'), caches, annex, readable: [scratch, ...shown] },
    settings,
    site.env,
    around,
  );
  const { env, mounts } = box;

  const backend = isFull && settings.sandbox !== 'docker' ? undefined : backendOf(box, settings, [scratch]);
  const started =
    backend && (around.sandbox?.problem ?? (await sandboxLauncher(backend, Boolean(around.sandbox)).catch(messageOf)));
  // Someone who asks for a container wants its image, and nothing else would do.
  if (typeof started === 'string' && settings.sandbox === 'docker')
    throw new UsageError(`${started}. Mend that, or leave --sandbox docker out.`);
  if (typeof started === 'string' && around.mounts) throw new UsageError(`Its sandbox did not start: ${started}.`);
  const launcher = typeof started === 'object' ? started : undefined;

  const unreadable = patternsOf(settings.deny, 'read');
  function access(path: string): Access {
    if (unreadable.some((pattern) => pathFits({ root, env }, path, pattern))) return 'hidden';
    if (isFull) return 'rw';
    return NOT_FILES.some((folder) => isInside(folder, path)) && !isInside(root, path)
      ? 'hidden'
      : accessIn(mounts, path);
  }

  const place = {
    run,
    isAlone: isRemote,
    root,
    scratch,
    outputs,
    longestMs: settings.timeout ? milliseconds(settings.timeout) : undefined,
  };
  const commands = commandsIn(place, launcher ?? directLauncher(env));
  const { close: closeChannels, ...channels } = channelsIn(place, commands.start, withoutKeys(site.env));
  const sandbox = launcher && backend && sandboxOf(box, backend, settings);
  const past = pastOf(site, header, writer, settings);
  let callOff: (() => void) | undefined;
  // The moment of a death only matters after a snapshot, which comes before any change to a file.
  const take: Snapshots['take'] = (...args) => {
    if (!depthOf(id) && !isRemote) callOff ??= markDeath(join(folders.run, 'died'));
    return past.snapshots.take(...args);
  };
  const sandboxProblem = typeof started === 'string' ? started : undefined;

  // Looking for processes takes longer than all else that a short child does.
  let mayHaveProcesses = !depthOf(id);
  const noted =
    <Args extends unknown[], Result>(start: (...args: Args) => Result) =>
    (...args: Args): Result => {
      mayHaveProcesses = true;
      return start(...args);
    };
  const endProcesses = async (): Promise<void> => (mayHaveProcesses ? commands.endProcesses() : launcher?.close());
  return {
    root,
    annex,
    env,
    access,
    harnessOwns: writer.owns,
    sandbox,
    tmp: sandbox?.tmp ?? box.tmp,
    sandboxProblem,
    ...past,
    snapshots: { ...past.snapshots, take },
    start: noted(commands.start),
    converse: noted(channels.converse),
    serve: noted(channels.serve),
    endProcesses,
    refusal: box.gate.refusal,
    forChildren: {
      shown: [...shown, root],
      packages: caches,
      hidden: around.hidden,
      sandbox: backend && { problem: sandboxProblem },
    },
    async close() {
      await endProcesses();
      closeChannels();
      await past.snapshots.close();
      callOff?.();
    },
  };
}

/** The part of a workspace that `diff` and `rollback` need too. */
export function pastOf(
  { env }: Site,
  { id: run, folder: root, isRemote }: RunHeader,
  writer: RunReader,
  settings: RunSettings,
): { snapshots: ReturnType<typeof openSnapshots>; diedAt?: number } {
  const credentials = credentialsIn(env.HOME ?? homedir()).filter((path) => isInside(root, path) && path !== root);
  const snapshots = openSnapshots({
    run,
    root,
    env,
    gitCopy: depthOf(run) ? undefined : join(writer.folders.run, 'git'),
    database: writer.snapshotStore(),
    largestFile: bytesOf(settings.snapshotFileSize),
    quota: bytesOf(settings.snapshotQuota),
    usersIgnoreFile: join(configOf(env), '../git/ignore'),
    skips: (path) => writer.owns(path) !== undefined || credentials.includes(path),
  });
  return { snapshots, diedAt: isRemote ? Infinity : statOf(join(writer.folders.tree, 'died'))?.mtimeMs };
}

/** Why no sandbox can start here, if none can. */
export async function sandboxProblem(
  env: Env,
  settings = resolveSettings(schemaOf([]), []),
): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-probe-')));
  try {
    const box = boxOf(
      { run: 'probe', root, data: join(root, 'data'), tmp: root, caches: root, annex: root, readable: [] },
      { ...settings, mount: [] },
      env,
    );
    await (await sandboxLauncher(backendOf(box, settings, []))).close();
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

const patternsOf = (rules: string[] | undefined, kind: string): string[] =>
  rulesOf(rules).flatMap((rule) => (rule.kind === kind ? [rule.pattern] : []));

type Places = Record<'run' | 'root' | 'data' | 'tmp' | 'caches' | 'annex', string> & { readable: string[] };

function boxOf(
  { run, root, data, tmp, caches, annex, readable }: Places,
  settings: RunSettings,
  given: Env,
  { hidden = [], mounts: own = [] }: Partial<Surroundings> = {},
): Box {
  const home = given.HOME ?? homedir();
  const writable = [tmp, caches, annex];
  for (const folder of writable) mkdirSync(folder, { recursive: true, mode: 0o700 });

  const isFull = settings.permission === 'full';
  const isKept = (name: string): boolean =>
    isFull || settings.passEnv?.includes(name) || !(isSecretName(name) || name === 'SSH_AUTH_SOCK');
  const env = Object.fromEntries(Object.entries(withoutKeys(given)).filter(([name]) => isKept(name)));

  const absolute = (path: string): string => resolve(root, path.replace(/^~(?=\/|$)/, home));
  // The sandbox can keep commands from a path that a rule names outright, though not from one that a pattern does.
  const literal = (kind: string, access: Access): Mount[] =>
    patternsOf(settings.deny, kind)
      .map((pattern) => pattern.replace(/\/\*\*$/, ''))
      .flatMap((path) => (/[*?[{]/.test(path) ? [] : [{ path: absolute(path), access }]));
  const extra = [...extraMounts(settings, absolute), ...own];
  const denied = [
    ...literal('write', 'ro'),
    ...literal('read', 'hidden'),
    ...hidden.map((path): Mount => ({ path, access: 'hidden' })),
  ];
  const mounts = mountsOf({
    root,
    isReadOnly: settings.permission === 'read-only',
    home,
    data,
    config: configOf(given),
    readable,
    writable,
    extra,
    denied,
  });

  const allowedHosts = [...(settings.allowHost ?? []), ...patternsOf(settings.allow, 'host')];
  const gate = createGate({
    allowed: isFull ? ['*'] : allowedHosts,
    denied: [...patternsOf(settings.deny, 'host'), ...(isFull ? [] : patternsOf(settings.ask, 'host'))],
  });
  const memoryBytes = settings.memory ? bytesOf(settings.memory) : Math.floor(totalmem() * 0.75);
  const limits = { memoryBytes, cpuSeconds: milliseconds(settings.cpuTime) / 1000, processes: settings.processes };
  const aliases = own.flatMap(({ path, at }) => (at ? { path, at, access: accessIn(mounts, path) } : []));
  return { run, root, mounts, aliases, tmp, caches, env, allowedHosts, gate, limits, cpu: settings.cpu };
}

function extraMounts({ mount = [] }: RunSettings, absolute: (path: string) => string): Mount[] {
  return mount.map((text) => {
    const [, written = '', access = 'ro'] = /^(.*?)(?::(r[wo]))?$/s.exec(text) ?? [];
    const path = absolute(written);
    if (!statOf(path)) throw new UsageError(`--mount ${text}: there is nothing at ${path}.`);
    return { path, access: access as Access };
  });
}

function backendOf(
  box: Box,
  { sandbox, image, network = 'none', passEnv = [] }: RunSettings,
  readable: string[],
): Backend {
  if (sandbox !== 'docker') return process.platform === 'darwin' ? seatbelt(box) : bubblewrap(box);
  if (!image) throw new UsageError('--sandbox docker needs an --image that has bash, such as node:24.');
  if (box.allowedHosts.length)
    throw new UsageError('Docker cannot keep to --allow-host. Choose its --network instead.');
  const shared = [
    box.root,
    ...readable,
    ...box.mounts.flatMap(({ path, access }) => (access === 'hidden' ? [] : [path])),
  ];
  return docker(box, { image, network, passEnv, shared });
}

function sandboxOf(
  { tmp, mounts, aliases, allowedHosts, gate }: Box,
  { name }: Backend,
  settings: RunSettings,
): Sandbox {
  const listedHosts = allowedHosts.length ? `only ${allowedHosts.join(', ')}` : 'closed';
  return {
    name,
    tmp: name === 'Seatbelt' ? tmp : '/tmp',
    realTmp: tmp,
    aliases: name === 'Seatbelt' ? undefined : aliases,
    isMounted: (path) => mounts.some((mount) => isInside(mount.path, path)),
    hosts: settings.sandbox === 'docker' && settings.network ? `Docker's ${settings.network}` : listedHosts,
    takeRefused: gate.takeRefused,
  };
}
