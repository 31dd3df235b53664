// A run's sandbox, from its settings: what is mounted, which hosts and variables pass, and the back end that enforces it.

import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { rulesOf } from '../../core/rules.ts';
import { isSecretVariable } from '../../core/secrets/names.ts';
import { isToken } from '../../core/secrets/tokens.ts';
import type { Access, Mount, Sandbox, Workspace } from '../../core/workspace.ts';
import { type Env, withoutKeys } from '../../models/providers.ts';
import { configOf, type RunSettings, resolveSettings, schemaOf } from '../../settings/settings.ts';
import { bytesOf } from '../../util/bytes.ts';
import { milliseconds } from '../../util/duration.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { pathsRestrictedBy } from '../../workspace/files/path-rules.ts';
import { bubblewrap } from '../../workspace/sandbox/bubblewrap.ts';
import { docker } from '../../workspace/sandbox/docker.ts';
import { mirrorsOf } from '../../workspace/sandbox/mirrors.ts';
import { accessIn, mountsOf } from '../../workspace/sandbox/mounts.ts';
import { overlaysOf, upperFolderOf } from '../../workspace/sandbox/overlays.ts';
import { createGate } from '../../workspace/sandbox/proxy.ts';
import { seatbelt } from '../../workspace/sandbox/seatbelt.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { type Backend, sandboxLauncher } from '../../workspace/sandbox/supervisor.ts';

/** Why no sandbox can start here, if none can. */
export async function sandboxProblem(
  env: Env,
  settings = resolveSettings(schemaOf([]), []),
): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-probe-')));
  try {
    const [data, caches] = [join(root, 'data'), join(root, 'packages')];
    const box = boxOf(
      { run: 'probe', root, data, tmp: root, caches, worktreesDir: root, scratch: root, readable: [] },
      { ...settings, mount: [] },
      env,
    );
    await sandboxLauncher(backendOf(box, settings, []))
      .then((launcher) => launcher.close())
      .finally(box.overlays.close);
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    removeFolder(root);
  }
}

export const patternsOf = (rules: string[] | undefined, kind: string): string[] =>
  rulesOf(rules).flatMap((rule) => (rule.kind === kind ? [rule.pattern] : []));

type Places = Record<'run' | 'root' | 'data' | 'tmp' | 'caches' | 'worktreesDir' | 'scratch', string> & {
  readable: string[];
};

export function boxOf(
  { run, root, data, tmp, caches, worktreesDir, scratch, readable }: Places,
  settings: RunSettings,
  given: Env,
  { hidden = [], mounts: own = [] }: { hidden?: string[]; mounts?: Mount[] } = {},
): SandboxSpec {
  const home = given.HOME ?? homedir();
  const writable = [tmp, caches, worktreesDir];
  for (const folder of [...writable, upperFolderOf(caches)]) mkdirSync(folder, { recursive: true, mode: 0o700 });

  const isFull = settings.permission === 'full';
  const isSecret = (name: string): boolean =>
    isSecretVariable(name) || name === 'SSH_AUTH_SOCK' || isToken(given[name] ?? '');
  const isKept = (name: string): boolean => isFull || settings.passEnv?.includes(name) || !isSecret(name);
  const env = Object.fromEntries(Object.entries(withoutKeys(given)).filter(([name]) => isKept(name)));

  const absolute = (path: string): string => resolve(root, path.replace(/^~(?=\/|$)/, home));
  const byRules = (kind: string, access: Access): Mount[] =>
    isFull && settings.sandbox !== 'docker'
      ? []
      : patternsOf(settings.deny, kind).flatMap((pattern) =>
          pathsToMount({ root, env: { HOME: home } }, `${kind}(${pattern})`, pattern, data).map((path) => ({
            path,
            access,
          })),
        );
  const extra = [...extraMounts(settings, absolute), ...own];
  const denied = [
    ...byRules('write', 'ro'),
    ...byRules('read', 'hidden'),
    ...hidden.map((path): Mount => ({ path, access: 'hidden' })),
  ];
  const mounts = mountsOf({
    root,
    isReadOnly: settings.permission === 'read-only',
    home,
    env,
    data,
    config: configOf(given),
    readable: [scratch, ...readable, upperFolderOf(caches)],
    writable,
    extra,
    denied,
  });

  const named = [...(settings.allowHost ?? []), ...patternsOf(settings.allow, 'host')];
  const allowedHosts = [...new Set([...named, ...mirrorsOf(named, { env, home }, mounts)])];
  const gate = createGate({
    env,
    allowed: isFull ? ['*'] : allowedHosts,
    denied: [...patternsOf(settings.deny, 'host'), ...(isFull ? [] : patternsOf(settings.ask, 'host'))],
  });
  const memoryBytes = settings.memory ? bytesOf(settings.memory) : undefined;
  const limits = { memoryBytes, cpuSeconds: milliseconds(settings.cpuTime) / 1000, processes: settings.processes };
  const aliases = own.flatMap(({ path, at }) => (at ? { path, at, access: accessIn(mounts, path) } : []));
  const overlays = overlaysOf(caches);
  return {
    run,
    root,
    home,
    mounts,
    aliases,
    tmp,
    caches,
    scratch,
    overlays,
    env,
    allowedHosts,
    gate,
    limits,
    cpu: settings.cpu,
  };
}

/** Each is a mount of its own, and a sandbox starts the more slowly the more it has. */
const MAX_PATHS_PER_RULE = 1000;

function pathsToMount(place: Pick<Workspace, 'root' | 'env'>, rule: string, pattern: string, data: string): string[] {
  const paths = pathsRestrictedBy(place, pattern, (folder) => folder === data);
  if (paths.length <= MAX_PATHS_PER_RULE) return paths;
  throw new UsageError(
    `The rule ${rule} names ${paths.length} files, and the sandbox can hold commands to ${MAX_PATHS_PER_RULE}. Name their folders, or have them restored with --protect.`,
  );
}

function extraMounts({ mount = [] }: RunSettings, absolute: (path: string) => string): Mount[] {
  return mount.map((text) => {
    const [, written = '', access = 'ro'] = /^(.*?)(?::(r[wo]))?$/s.exec(text) ?? [];
    const path = absolute(written);
    if (!statOf(path)) throw new UsageError(`--mount ${text}: there is nothing at ${path}.`);
    return { path, access: access as Access };
  });
}

export function backendOf(
  box: SandboxSpec,
  { sandbox, image, network = 'none', passEnv = [], deny, ask }: RunSettings,
  readable: string[],
): Backend {
  if (sandbox !== 'docker') return process.platform === 'darwin' ? seatbelt(box) : bubblewrap(box);
  if (!image) throw new UsageError('--sandbox docker needs an --image that has bash, such as node:24.');
  if (box.allowedHosts.length)
    throw new UsageError('Docker cannot keep to --allow-host. Choose its --network instead.');
  if (network !== 'none' && patternsOf([...(deny ?? []), ...(ask ?? [])], 'host').length)
    throw new UsageError("Docker cannot keep to a rule host(…). Leave the rule out, or Docker's --network.");
  const shared = [
    box.root,
    ...readable,
    ...box.mounts.flatMap(({ path, access }) => (access === 'hidden' ? [] : [path])),
  ];
  return docker(box, { image, network, passEnv, shared });
}

export function sandboxOf(
  { tmp, caches, mounts, aliases, allowedHosts, gate, overlays }: SandboxSpec,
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
    writtenCopyOf: (path) => (accessIn(mounts, path) === 'ro' ? overlays.writtenCopyOf(path) : undefined),
    cacheFolders: [caches, upperFolderOf(caches)],
    hosts: settings.sandbox === 'docker' && settings.network ? `Docker's ${settings.network}` : listedHosts,
    takeRefused: gate.takeRefused,
  };
}
