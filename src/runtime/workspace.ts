// Puts a run's workspace together from its settings: what it may touch, what runs its commands, and its snapshots.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { bytesOf } from '../core/bytes.ts';
import { milliseconds } from '../core/duration.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { RunHeader, RunReader, RunWriter } from '../core/journal.ts';
import { rulesOf } from '../core/rules.ts';
import { isSecretName } from '../core/secrets.ts';
import type { Access, Sandbox, Workspace } from '../core/workspace.ts';
import { type Env, KEY_VARIABLES } from '../models/providers.ts';
import { channelsIn } from '../workspace/channels.ts';
import { commandsIn } from '../workspace/commands.ts';
import { directLauncher } from '../workspace/direct.ts';
import { markDeath } from '../workspace/guard.ts';
import { isInside, pathFits, statOf } from '../workspace/paths.ts';
import type { Box } from '../workspace/sandbox/box.ts';
import { bubblewrap } from '../workspace/sandbox/bubblewrap.ts';
import { docker } from '../workspace/sandbox/docker.ts';
import { type Backend, sandboxLauncher } from '../workspace/sandbox/keeper.ts';
import { accessIn, credentialsIn, type Mount, mountsOf } from '../workspace/sandbox/mounts.ts';
import { createGate } from '../workspace/sandbox/proxy.ts';
import { seatbelt } from '../workspace/sandbox/seatbelt.ts';
import { openSnapshots } from '../workspace/snapshots/snapshots.ts';
import type { Site } from './runs.ts';
import { configOf, type RunSettings, resolveSettings, schemaOf } from './settings.ts';

/** Through these a file tool would reach the harness's own environment, and its keys. */
const NOT_FILES = ['/proc', '/sys', '/dev'];

export async function openWorkspace(
  site: Site,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  /** Of the user's skills and plugins, which may lie in hidden folders. */
  shown: string[],
): Promise<Workspace & { close(): Promise<void> }> {
  const { folder: root, id: run } = header;
  const { scratch, outputs, folders } = writer;
  const isFull = settings.permission === 'full';
  const box = boxOf(
    { run, root, data: site.home, folders, readable: [scratch, join(folders.run, 'outputs'), ...shown] },
    settings,
    site.env,
  );
  const { env, mounts } = box;

  const backend = isFull && settings.sandbox !== 'docker' ? undefined : backendOf(box, settings, [scratch]);
  const started = backend && (await sandboxLauncher(backend).catch(messageOf));
  // Someone who asks for a container wants its image, and nothing else would do.
  if (typeof started === 'string' && settings.sandbox === 'docker')
    throw new UsageError(`${started}. Mend that, or leave --sandbox docker out.`);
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
    root,
    scratch,
    outputs,
    longestMs: settings.timeout ? milliseconds(settings.timeout) : undefined,
  };
  const commands = commandsIn(place, launcher ?? directLauncher(env));
  const withoutKeys = Object.fromEntries(Object.entries(site.env).filter(([name]) => !KEY_VARIABLES.includes(name)));
  const { close: closeChannels, ...channels } = channelsIn(place, commands.start, withoutKeys);
  const sandbox = launcher && backend && sandboxOf(box, backend, settings);
  const past = pastOf(site, header, writer, settings);
  const callOff = markDeath(join(folders.run, 'died'));
  return {
    root,
    env,
    access,
    harnessOwns: writer.owns,
    sandbox,
    tmp: sandbox?.tmp ?? box.tmp,
    sandboxProblem: typeof started === 'string' ? started : undefined,
    ...past,
    ...commands,
    ...channels,
    refusal: box.gate.refusal,
    async close() {
      await commands.endProcesses();
      closeChannels();
      await past.snapshots.close();
      callOff();
    },
  };
}

/** The part of a workspace that `diff` and `rollback` need too. */
export function pastOf(
  { env }: Site,
  { id: run, folder: root }: RunHeader,
  writer: RunReader,
  settings: RunSettings,
): { snapshots: ReturnType<typeof openSnapshots>; diedAt?: number } {
  const credentials = credentialsIn(env.HOME ?? homedir()).filter((path) => isInside(root, path) && path !== root);
  const snapshots = openSnapshots({
    run,
    root,
    env,
    gitCopy: join(writer.folders.run, 'git'),
    database: writer.snapshotStore(),
    largestFile: bytesOf(settings.snapshotFileSize),
    quota: bytesOf(settings.snapshotQuota),
    usersIgnoreFile: join(configOf(env), '../git/ignore'),
    skips: (path) => writer.owns(path) !== undefined || credentials.includes(path),
  });
  return { snapshots, diedAt: statOf(join(writer.folders.run, 'died'))?.mtimeMs };
}

/** Why no sandbox can start here, if none can. */
export async function sandboxProblem(
  env: Env,
  settings = resolveSettings(schemaOf([]), []),
): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-probe-')));
  try {
    const box = boxOf(
      { run: 'probe', root, data: join(root, 'data'), folders: { run: root, workspace: root }, readable: [] },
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

type Places = { run: string; root: string; data: string; folders: RunWriter['folders']; readable: string[] };

function boxOf({ run, root, data, folders, readable }: Places, settings: RunSettings, given: Env): Box {
  const home = given.HOME ?? homedir();
  const [tmp, caches] = [join(folders.run, 'tmp'), join(folders.workspace, 'packages')];
  for (const folder of [tmp, caches]) mkdirSync(folder, { recursive: true, mode: 0o700 });

  const isFull = settings.permission === 'full';
  const isKept = (name: string): boolean =>
    isFull || settings.passEnv?.includes(name) || !(isSecretName(name) || name === 'SSH_AUTH_SOCK');
  const env = Object.fromEntries(
    Object.entries(given).filter(([name]) => !KEY_VARIABLES.includes(name) && isKept(name)),
  );

  const absolute = (path: string): string => resolve(root, path.replace(/^~(?=\/|$)/, home));
  // The sandbox can keep commands from a path that a rule names outright, though not from one that a pattern does.
  const literal = (kind: string, access: Access): Mount[] =>
    patternsOf(settings.deny, kind)
      .map((pattern) => pattern.replace(/\/\*\*$/, ''))
      .flatMap((path) => (/[*?[{]/.test(path) ? [] : [{ path: absolute(path), access }]));
  const extra = extraMounts(settings, absolute);
  const denied = [...literal('write', 'ro'), ...literal('read', 'hidden')];
  const mounts = mountsOf({
    root,
    isReadOnly: settings.permission === 'read-only',
    home,
    data,
    config: configOf(given),
    readable,
    writable: [tmp, caches],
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
  return { run, root, mounts, tmp, caches, env, allowedHosts, gate, limits, cpu: settings.cpu };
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

function sandboxOf({ tmp, mounts, allowedHosts, gate }: Box, { name }: Backend, settings: RunSettings): Sandbox {
  const listedHosts = allowedHosts.length ? `only ${allowedHosts.join(', ')}` : 'closed';
  return {
    name,
    tmp: name === 'Seatbelt' ? tmp : '/tmp',
    realTmp: tmp,
    isMounted: (path) => mounts.some((mount) => isInside(mount.path, path)),
    hosts: settings.sandbox === 'docker' && settings.network ? `Docker's ${settings.network}` : listedHosts,
    takeRefused: gate.takeRefused,
  };
}
