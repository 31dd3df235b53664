// Opens the part of a run's workspace that outlives a turn: the sandbox, the access rules for files, and the launcher of commands.

import { join } from 'node:path';
import { depthOf } from '../../core/children.ts';
import type { RunHeader, RunWriter } from '../../core/journal.ts';
import type { UserContext } from '../../core/user-context.ts';
import type { Access, AgentProcess, AgentProcessOptions, Mount, Workspace } from '../../core/workspace.ts';
import { withoutApiKeys } from '../../models/providers.ts';
import { originContextOf, originsOfRun, type ParentFolder } from '../../settings/origins.ts';
import { openProjectStore } from '../../settings/project.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { parseDuration } from '../../util/duration.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { createRestrictedPathMatcher } from '../../workspace/files/path-rules.ts';
import { movesOf } from '../../workspace/git/origin.ts';
import { finishEarlierSweeps, type OpenGitGuard } from '../../workspace/git-guard/guard.ts';
import { createChannels } from '../../workspace/process/channels.ts';
import { createCommandRunner } from '../../workspace/process/commands.ts';
import { createDirectLauncher } from '../../workspace/process/direct.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { relocateEnv } from '../../workspace/process/relocate-env.ts';
import { sandboxAdvice } from '../../workspace/sandbox/advice.ts';
import { grantedHosts } from '../../workspace/sandbox/hosts.ts';
import { accessAt } from '../../workspace/sandbox/mounts.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { createSandboxLauncher, type SandboxBackend } from '../../workspace/sandbox/supervisor.ts';
import { createCleanRoomOpener } from './clean-room.ts';
import { guardCleanRooms, guardLauncher, openRunGitGuard } from './git-guard.ts';
import { type NetworkOptions, type OpenNetwork, openNetwork } from './network.ts';
import type { ProcessOwner } from './process-owner.ts';
import { createBackend, createSandboxSpec, describeSandbox, patternsOf } from './sandbox.ts';

/** Through these directories a file tool could read the harness's own environment, with its API keys. */
const KERNEL_FOLDERS = ['/proc', '/sys', '/dev'];

/** What a child's workspace inherits from its parent's. The cluster stores these fields with a queued run. */
export interface InheritedSandbox {
  /** Directories to make readable: those of the user's skills and plugins, and the outputs and workspaces of ancestor runs. */
  shown: string[];
  /** The directory of the package caches, which a run shares with its children. */
  packages?: string;
  /** Further paths to hide, from this run and from its children. */
  hidden?: string[];
  parent?: ParentFolder;
  /** Further mounts for this run, but not for its children. A run that has them fails if its sandbox does not start. */
  mounts?: Mount[];
  /** This run and its children cannot change the repository's branches, tags and stash, nor the user's index. */
  sparesRefs?: boolean;
  /** The hosts that have been opened while the tree of runs works. */
  openedHosts?: string[];
  /** Present if the parent has tried to start a sandbox. `problem` says why that failed, if it did. */
  sandbox?: { problem?: string };
  gitGuard?: OpenGitGuard;
}

/** A workspace without the parts that each turn opens for itself. */
export interface OpenSandbox extends Omit<Workspace, 'snapshots' | 'diedAt'> {
  forChildren: InheritedSandbox;
  /** Removes the git settings and hooks that the running jobs have written. */
  sweepGitSettings(): void;
  /** Whether a file that the sandbox should hide or protect has appeared, or been replaced, since its mounts were made. */
  isOutdated(): boolean;
  /** Ends every process of the run, and releases the sandbox. The caller must hold the run's lease. */
  close(): Promise<void>;
  /** Releases only the sandbox, for when another process has taken the run over. */
  detach(): Promise<void>;
}

export async function openSandbox(
  app: UserContext,
  header: RunHeader,
  writer: RunWriter,
  settings: RunSettings,
  inherited: InheritedSandbox,
  { name: run, isAlone, diedAt }: ProcessOwner,
  { onServer, mayOpenHosts }: Pick<NetworkOptions, 'onServer'> & Pick<SandboxSpec, 'mayOpenHosts'> = {},
): Promise<OpenSandbox> {
  const { folder: root, id } = header;
  const { scratch, outputs, folders } = writer;
  const data = app.home;
  const readable = [join(folders.run, 'outputs'), ...inherited.shown.filter((folder) => folder !== root)];
  const worktreesDir = join(folders.run, 'annex');
  const caches = inherited.packages ?? join(folders.workspace, 'packages');
  finishEarlierSweeps(folders.run, diedAt);

  const origins = originsOfRun(app, header, settings, inherited.parent);
  const granted =
    settings.sandbox === 'docker' ? [] : grantedHosts(openProjectStore(data, header.origin ?? root).grants());
  const createSpec = (): SandboxSpec =>
    createSandboxSpec(
      { run, root, data, tmp: join(folders.run, 'tmp'), caches, worktreesDir, scratch, readable },
      { ...settings, allowHost: [...(settings.allowHost ?? []), ...granted] },
      origins.length ? relocateEnv(app.env, movesOf(origins), settings.verify) : app.env,
      { ...inherited, sparesRoot: header.isGuest, mayOpenHosts: mayOpenHosts && settings.sandbox !== 'docker' },
    );
  const spec = createSpec();
  const firstRestrictions = describeRestrictions(spec);
  const started = await startSandbox(spec, settings, inherited);
  const { backend, problem } = started;

  let { launcher } = started;
  let gitGuard: OpenGitGuard | undefined;
  if (launcher && settings.permission !== 'read-only') {
    gitGuard = openRunGitGuard(spec, { header, runFolder: folders.run, data, inherited: inherited.gitGuard });
    launcher = guardLauncher(launcher, gitGuard);
  }

  const longestMs = settings.timeout ? parseDuration(settings.timeout) : undefined;
  const commandContext = { run, isAlone, root, scratch, outputs, longestMs };
  const commands = createCommandRunner(commandContext, launcher ?? createDirectLauncher(spec.env));
  const { close: closeChannels, ...channels } = createChannels(commandContext, commands.start, withoutApiKeys(app.env));
  const sandbox = launcher && backend ? describeSandbox(spec, backend, settings) : undefined;
  const openCleanRoom = createCleanRoomOpener({
    spec,
    settings,
    scratch,
    data,
    commands,
    isSandboxed: Boolean(launcher),
    origins,
    originContext: () => originContextOf(app, root, settings),
  });

  const agents = new Set<AgentProcess>();
  async function spawnAgent(options: AgentProcessOptions): Promise<AgentProcess> {
    const { startAgentProcess } = await import('../agents/agent-process.ts');
    const place = { spec, settings, commandContext, gitGuard, runFolder: folders.run, env: app.env };
    const agent = await startAgentProcess({ ...place, isSandboxed: Boolean(launcher), problem }, options);
    agents.add(agent);
    void agent.ended.then(agent.stop).finally(() => agents.delete(agent));
    return agent;
  }

  // Searching for processes takes longer than everything else in a short child run, so a child that started none skips it.
  let mayHaveProcesses = depthOf(id) === 0;
  function trackStart<Args extends unknown[], Result>(start: (...args: Args) => Result): (...args: Args) => Result {
    return (...args) => {
      mayHaveProcesses = true;
      return start(...args);
    };
  }
  async function endCommands(): Promise<void> {
    if (mayHaveProcesses) await commands.endCommands();
  }
  async function endProcesses(): Promise<void> {
    await Promise.all([...agents].map((agent) => agent.stop()));
    if (mayHaveProcesses) await commands.endProcesses();
    else await launcher?.close();
  }
  function release(): void {
    network?.close();
    gitGuard?.close();
    spec.overlays.close();
    closeChannels();
  }
  let network: OpenNetwork | undefined;
  try {
    const { spawnSandboxed } = channels;
    network = await openNetwork({
      spec,
      settings,
      launcher,
      spawnSandboxed,
      hasProcesses: commands.hasProcesses,
      onServer,
    });
  } catch (error) {
    await launcher?.close();
    release();
    throw error;
  }

  return {
    root,
    worktreesDir,
    network,
    env: spec.env,
    ...createFileAccess(spec, settings),
    harnessOwns: writer.owns,
    sandbox,
    tmp: sandbox?.tmp ?? spec.tmp,
    sandboxProblem: problem,
    gitGuard,
    start: trackStart(commands.start),
    spawnSandboxed: trackStart(channels.spawnSandboxed),
    spawnOnHost: trackStart(channels.spawnOnHost),
    spawnAgent: trackStart(spawnAgent),
    openCleanRoom: trackStart(gitGuard ? guardCleanRooms(openCleanRoom, gitGuard) : openCleanRoom),
    endCommands,
    suspendCommands: () => commands.suspend({ sparesSandbox: true }),
    endProcesses,
    hasProcesses: commands.hasProcesses,
    denyReason: spec.egressProxy.denyReason,
    forChildren: {
      shown: [...readable, root],
      packages: caches,
      hidden: inherited.hidden,
      sparesRefs: inherited.sparesRefs,
      openedHosts: spec.openedHosts,
      parent: { root, origins },
      sandbox: backend ? { problem } : undefined,
      gitGuard,
    },
    sweepGitSettings() {
      // The guard sweeps whenever a piece of work ends.
      if (commands.hasProcesses()) gitGuard?.beginWork()();
    },
    isOutdated() {
      try {
        return Boolean(launcher) && describeRestrictions(createSpec()) !== firstRestrictions;
      } catch {
        return true; // Opening it again reports the error.
      }
    },
    async close() {
      await endProcesses();
      release();
    },
    async detach() {
      await commands.endOwnGroups();
      release();
    },
  };
}

/** The files of the workspace that are mounted hidden or read-only. A mount belongs to an inode, and not to its path. */
function describeRestrictions({ root, mounts }: SandboxSpec): string {
  const restricted = mounts.filter(({ path, access }) => access !== 'rw' && isInside(root, path));
  return JSON.stringify(restricted.map(({ path, access }) => [path, access, statOf(path)?.ino]));
}

/** It is empty if the settings ask for no sandbox. Otherwise it has the `backend`, and a `launcher` or a `problem`. */
interface SandboxStart {
  backend?: SandboxBackend;
  launcher?: Launcher;
  problem?: string;
}

/** Throws if the sandbox does not start and the run cannot do without it. */
async function startSandbox(
  spec: SandboxSpec,
  settings: RunSettings,
  inherited: InheritedSandbox,
): Promise<SandboxStart> {
  const isDocker = settings.sandbox === 'docker';
  if (settings.permission === 'full' && !isDocker) return {};
  const backend = createBackend(spec, settings, [spec.scratch]);

  // A child does not try again what failed for its parent.
  let problem = inherited.sandbox?.problem;
  if (problem === undefined) {
    const isKnownToStart = Boolean(inherited.sandbox);
    try {
      return { backend, launcher: await createSandboxLauncher(backend, isKnownToStart) };
    } catch (error) {
      problem = messageOf(error);
    }
  }

  spec.overlays.close();
  // A user who asks for a container needs the tools in its image, so running without it is no substitute.
  if (isDocker) throw new UsageError(`${problem}. Fix that, or leave --sandbox docker out.`);
  if (inherited.mounts) throw new UsageError(`Its sandbox did not start: ${problem}.${sandboxAdvice(problem)}`);
  return { backend, problem };
}

/** The file tools run in the harness's own process, so these checks give them the limits that the sandbox gives commands. */
function createFileAccess(
  { root, env, mounts }: SandboxSpec,
  settings: RunSettings,
): Pick<Workspace, 'access' | 'needsApprovalToRead'> {
  const isFull = settings.permission === 'full';
  const isUnreadable = createRestrictedPathMatcher({ root, env }, patternsOf(settings.deny, 'read'));
  return {
    access(path): Access {
      if (isUnreadable(path)) return 'hidden';
      if (isFull) return 'rw';
      if (KERNEL_FOLDERS.some((folder) => isInside(folder, path)) && !isInside(root, path)) return 'hidden';
      return accessAt(mounts, path);
    },
    needsApprovalToRead: createRestrictedPathMatcher({ root, env }, isFull ? [] : patternsOf(settings.ask, 'read')),
  };
}
