// Builds a run's sandbox spec from its settings (mounts, allowed hosts, variables and limits), and picks the back end that
// enforces it.

import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseRules } from '../../core/rules.ts';
import { isSecretVariable } from '../../core/secrets/names.ts';
import { isToken } from '../../core/secrets/tokens.ts';
import type { Access, Mount, Sandbox, Workspace } from '../../core/workspace.ts';
import { type Env, withoutApiKeys } from '../../models/providers.ts';
import { configDirectory } from '../../settings/folders.ts';
import { createSettingsSchema, type RunSettings, resolveSettings } from '../../settings/settings.ts';
import { holdsSearchSecret } from '../../tools/web/search-services.ts';
import { parseByteSize } from '../../util/bytes.ts';
import { parseDuration } from '../../util/duration.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { findRestrictedPaths } from '../../workspace/files/path-rules.ts';
import { createBubblewrapBackend } from '../../workspace/sandbox/bubblewrap.ts';
import { createDockerBackend } from '../../workspace/sandbox/docker.ts';
import { findMirrorHosts } from '../../workspace/sandbox/mirrors.ts';
import { accessAt, buildMounts, type MountOptions } from '../../workspace/sandbox/mounts.ts';
import { createCacheOverlays, overlayUpperFolder } from '../../workspace/sandbox/overlays.ts';
import { createEgressProxy } from '../../workspace/sandbox/proxy.ts';
import { createSeatbeltBackend } from '../../workspace/sandbox/seatbelt.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { createSandboxLauncher, type SandboxBackend } from '../../workspace/sandbox/supervisor.ts';

/** Tries to start a sandbox on this machine. Returns the reason if it does not start. */
export async function findSandboxProblem(
  env: Env,
  settings = resolveSettings(createSettingsSchema([]), []),
): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-probe-')));
  try {
    const data = join(root, 'data');
    const caches = join(root, 'packages');
    const spec = createSandboxSpec(
      { run: 'probe', root, data, tmp: root, caches, worktreesDir: root, scratch: root, readable: [] },
      { ...settings, mount: [] },
      env,
    );
    await createSandboxLauncher(createBackend(spec, settings, []))
      .then((launcher) => launcher.close())
      .finally(spec.overlays.close);
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    removeFolder(root);
  }
}

export const patternsOf = (rules: string[] | undefined, kind: string): string[] =>
  parseRules(rules).flatMap((rule) => (rule.kind === kind && !rule.sparesCommands ? [rule.pattern] : []));

interface SandboxPaths extends Pick<SandboxSpec, 'run' | 'root' | 'tmp' | 'caches' | 'scratch'> {
  /** Longrein's data directory. */
  data: string;
  worktreesDir: string;
  /** Further directories that commands may read. */
  readable: string[];
}

interface SandboxRestrictions extends Pick<MountOptions, 'sparesRefs' | 'sparesRoot'> {
  hidden?: string[];
  mounts?: Mount[];
  openedHosts?: string[];
  mayOpenHosts?: boolean;
}

export function createSandboxSpec(
  { run, root, data, tmp, caches, worktreesDir, scratch, readable }: SandboxPaths,
  settings: RunSettings,
  givenEnv: Env,
  {
    hidden = [],
    mounts: givenMounts = [],
    sparesRefs,
    sparesRoot,
    openedHosts = [],
    mayOpenHosts,
  }: SandboxRestrictions = {},
): SandboxSpec {
  const home = givenEnv.HOME ?? homedir();
  const writable = [tmp, caches, worktreesDir];
  for (const folder of [...writable, overlayUpperFolder(caches)]) mkdirSync(folder, { recursive: true, mode: 0o700 });

  const isFull = settings.permission === 'full';
  const env = filterEnv(givenEnv, settings);

  const toAbsolute = (path: string): string => resolve(root, path.replace(/^~(?=\/|$)/, home));
  function mountsForRules(kind: 'read' | 'write', access: Access): Mount[] {
    if (isFull && settings.sandbox !== 'docker') return [];
    return patternsOf(settings.deny, kind)
      .flatMap((pattern) => pathsToMount({ root, env: { HOME: home } }, `${kind}(${pattern})`, pattern, data))
      .map((path) => ({ path, access }));
  }
  const extra = [...parseMountSetting(settings, toAbsolute), ...givenMounts];
  const denied = [
    ...mountsForRules('write', 'ro'),
    ...mountsForRules('read', 'hidden'),
    ...hidden.map((path): Mount => ({ path, access: 'hidden' })),
  ];
  const mounts = buildMounts({
    root,
    isReadOnly: settings.permission === 'read-only',
    sparesRefs,
    sparesRoot,
    home,
    env,
    data,
    config: configDirectory(givenEnv),
    readable: [scratch, ...readable, overlayUpperFolder(caches)],
    writable,
    extra,
    denied,
  });

  const namedHosts = [...(settings.allowHost ?? []), ...patternsOf(settings.allow, 'host')];
  const allowedHosts = [...new Set([...namedHosts, ...findMirrorHosts(namedHosts, { env, home }, mounts)])];
  const egressProxy = createEgressProxy({
    env,
    allowed: isFull ? ['*'] : allowedHosts,
    opened: openedHosts,
    denied: [...patternsOf(settings.deny, 'host'), ...(isFull ? [] : patternsOf(settings.ask, 'host'))],
  });
  const memoryBytes = settings.memory ? parseByteSize(settings.memory) : undefined;
  const limits = { memoryBytes, cpuSeconds: parseDuration(settings.cpuTime) / 1000, processes: settings.processes };
  const aliases = givenMounts.flatMap(({ path, at }) => (at ? { path, at, access: accessAt(mounts, path) } : []));
  const overlays = createCacheOverlays(caches);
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
    openedHosts,
    mayOpenHosts,
    egressProxy,
    limits,
    cpu: settings.cpu,
  };
}

/**
 * Commands never get the providers' API keys. They get a search service's key and those of `--agent-env` only with
 * `--pass-env`, and other secrets with that or with full permission.
 */
function filterEnv(env: Env, { permission, passEnv, agentEnv }: RunSettings): Env {
  const isSecret = (name: string): boolean =>
    isSecretVariable(name) || name === 'SSH_AUTH_SOCK' || isToken(env[name] ?? '');
  const isKept = (name: string): boolean =>
    passEnv?.includes(name) ||
    (!holdsSearchSecret(name, env[name]) && !agentEnv?.includes(name) && (permission === 'full' || !isSecret(name)));
  return Object.fromEntries(Object.entries(withoutApiKeys(env)).filter(([name]) => isKept(name)));
}

/** Each path that a rule matches becomes a mount, and every mount makes the sandbox slower to start. */
const MAX_PATHS_PER_RULE = 1000;

function pathsToMount(
  workspace: Pick<Workspace, 'root' | 'env'>,
  rule: string,
  pattern: string,
  data: string,
): string[] {
  const paths = findRestrictedPaths(workspace, pattern, (folder) => folder === data);
  if (paths.length <= MAX_PATHS_PER_RULE) return paths;
  throw new UsageError(
    `The rule ${rule} names ${paths.length} files, and the sandbox can hold commands to ${MAX_PATHS_PER_RULE}. Name their folders, or have them restored with --protect.`,
  );
}

function parseMountSetting({ mount = [] }: RunSettings, toAbsolute: (path: string) => string): Mount[] {
  return mount.map((text) => {
    const [, written = '', access = 'ro'] = /^(.*?)(?::(r[wo]))?$/s.exec(text) ?? [];
    const path = toAbsolute(written);
    if (!statOf(path)) throw new UsageError(`--mount ${text}: there is nothing at ${path}.`);
    return { path, access: access as Access };
  });
}

export function createBackend(
  spec: SandboxSpec,
  { sandbox, image, network = 'none', passEnv = [], deny, ask }: RunSettings,
  readable: string[],
): SandboxBackend {
  if (sandbox !== 'docker')
    return process.platform === 'darwin' ? createSeatbeltBackend(spec) : createBubblewrapBackend(spec);
  if (!image) throw new UsageError('--sandbox docker needs an --image that has bash, such as node:24.');
  if (spec.allowedHosts.length)
    throw new UsageError('Docker cannot keep to --allow-host. Choose its --network instead.');
  if (network !== 'none' && patternsOf([...(deny ?? []), ...(ask ?? [])], 'host').length)
    throw new UsageError("Docker cannot keep to a rule host(…). Leave the rule out, or Docker's --network.");
  const shared = [
    spec.root,
    ...readable,
    ...spec.mounts.flatMap(({ path, access }) => (access === 'hidden' ? [] : [path])),
  ];
  return createDockerBackend(spec, { image, network, passEnv, shared });
}

/** What tools and features get to know about the sandbox. */
export function describeSandbox(
  { tmp, caches, mounts, aliases, allowedHosts, mayOpenHosts, egressProxy, overlays }: SandboxSpec,
  { name }: SandboxBackend,
  settings: RunSettings,
): Sandbox {
  return {
    name,
    tmp: name === 'Seatbelt' ? tmp : '/tmp',
    realTmp: tmp,
    aliases: name === 'Seatbelt' ? undefined : aliases,
    isMounted: (path) => mounts.some((mount) => isInside(mount.path, path)),
    writtenCopyOf: (path) => (accessAt(mounts, path) === 'ro' ? overlays.writtenCopyOf(path) : undefined),
    cacheFolders: [caches, overlayUpperFolder(caches)],
    get hosts() {
      if (settings.sandbox === 'docker' && settings.network) return `Docker's ${settings.network}`;
      const listed = allowedHosts.length ? `only ${allowedHosts.join(', ')}` : 'closed';
      return mayOpenHosts ? `${listed}, and the user is asked about any other host` : listed;
    },
    takeRefused: egressProxy.takeRefused,
  };
}
