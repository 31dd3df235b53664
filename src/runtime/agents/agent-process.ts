// Starts another vendor's agent in a second sandbox of the run. That one alone has the provider's key and host, and the agent's login.
import { mkdirSync, mkdtempSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { GitGuard } from '../../core/git-guard.ts';
import type { AgentProcess, AgentProcessOptions, Command, Mount } from '../../core/workspace.ts';
import { mustAskFirst, type ResolvedAgent, resolveAgent } from '../../drivers/acp/known-agents.ts';
import type { Env } from '../../models/providers.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { UsageError } from '../../util/errors.ts';
import { findProgram, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { shellQuote } from '../../util/shell.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { createChannels } from '../../workspace/process/channels.ts';
import { type CommandContext, createCommandRunner } from '../../workspace/process/commands.ts';
import { createDirectLauncher } from '../../workspace/process/direct.ts';
import { sandboxAdvice } from '../../workspace/sandbox/advice.ts';
import { accessAt } from '../../workspace/sandbox/mounts.ts';
import { createEgressProxy } from '../../workspace/sandbox/proxy.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { createSandboxLauncher } from '../../workspace/sandbox/supervisor.ts';
import { trackWork } from '../workspace/git-guard.ts';
import { createBackend, patternsOf } from '../workspace/sandbox.ts';
import { openAgentHome, userFilesOf } from './agent-home.ts';
import { requireUsableAgent } from './checks.ts';
import { findProviderAccess } from './provider-access.ts';

export interface AgentPlace {
  /** The sandbox of the run's other commands, from which the agent's is derived. */
  spec: SandboxSpec;
  settings: RunSettings;
  commandContext: CommandContext;
  gitGuard?: GitGuard;
  runFolder: string;
  /** The user's whole environment. */
  env: Env;
  isSandboxed: boolean;
  /** Why the run has no sandbox, unless the user chose that. */
  problem?: string;
}

let processCount = 0;

export async function startAgentProcess(place: AgentPlace, options: AgentProcessOptions): Promise<AgentProcess> {
  const { settings, commandContext, gitGuard, runFolder, env, isSandboxed, problem } = place;
  const { home } = place.spec;
  requireUsableAgent(settings, env);
  if (problem !== undefined)
    throw new UsageError(
      `Another agent runs only in the sandbox, which did not start: ${problem}.${sandboxAdvice(problem)} --permission full runs it unconfined.`,
    );
  const agent = resolveAgent(settings.agent ?? '');
  const { variables, hasKey, hosts, provider } = findProviderAccess(agent, settings, env, home);

  // The processes are marked like those of a child, so they end with the run, and not with its commands before a check.
  const run = `${commandContext.run}-0-${++processCount}`;
  const scratch = mkdtempSync(join(commandContext.scratch, 'agent-'));
  const homePlace = options.isReviewer ? join(runFolder, options.ref) : join(runFolder, 'agent');
  const folder = options.isReviewer ? join(homePlace, 'empty') : place.spec.root;
  mkdirSync(options.isReviewer ? folder : homePlace, { recursive: true, mode: 0o700 });
  const agentHome = isSandboxed ? openAgentHome(agent, homePlace, { env, home, provider }) : undefined;
  const mustAsk = options.isReviewer || mustAskFirst(settings);
  const exported = { ...agent.env?.({ mustAsk, hasKey }), ...agentHome?.env };
  const base = options.isReviewer ? reviewerSpec(place.spec, realPathOf(folder)) : place.spec;
  const mounts = [...base.mounts, ...projectSettingsMounts(agent, base)];
  const spec = agentSpec({ ...base, mounts, run, env: { ...base.env, ...variables } }, place, hosts, [
    ...programMounts(agent, base),
    ...(agentHome?.mounts ?? []),
  ]);

  const work = gitGuard && trackWork(gitGuard);
  const endWork = work?.beginWork();
  function release(): void {
    endWork?.();
    agentHome?.close();
    if (options.isReviewer) removeFolder(homePlace);
  }
  try {
    const passEnv = [...(settings.passEnv ?? []), ...Object.keys(variables)];
    const launcher = isSandboxed
      ? await createSandboxLauncher(createBackend(spec, { ...settings, passEnv }, [commandContext.scratch]))
      : createDirectLauncher(spec.env);
    // The user's --timeout is for one command, and not for an agent that runs many.
    const context = { ...commandContext, run, root: spec.root, scratch, longestMs: undefined, isAlone: true };
    const commands = createCommandRunner(context, launcher);
    let ended: Command['ended'] | undefined;
    const { spawnSandboxed } = createChannels(
      context,
      async (...args) => {
        const command = await commands.start(...args);
        ended = command.ended;
        return command;
      },
      {},
    );
    const exports = Object.entries(exported).map(([name, value]) => `export ${name}=${shellQuote(value)}\n`);
    const script = `${exports.join('')}exec <&3 >&4 3<&- 4>&-\n${agent.command}`;
    const channel = await spawnSandboxed(script, options.ref).catch(async (error) => {
      await launcher.close();
      throw error;
    });

    let resumptions: ((() => void) | undefined)[] = [];
    function wake(): void {
      for (const resume of resumptions.toReversed()) resume?.();
      resumptions = [];
    }
    async function end(): Promise<void> {
      // What was frozen for a check must not run again, not even for a moment, or it could change the checked files.
      if (isSandboxed || resumptions.length) commands.suspend()('SIGKILL');
      wake();
      await channel.stop();
      await commands.endProcesses();
    }
    let stopping: Promise<void> | undefined;
    return {
      ...channel,
      folder: spec.root,
      loginFiles: userFilesOf(agent, env, home).logins,
      ended: (ended as Command['ended']).then(({ end }) => end),
      takeRefused: spec.egressProxy.takeRefused,
      suspend() {
        resumptions = [commands.suspend(), work?.suspend()];
        return wake;
      },
      stop() {
        stopping ??= end().finally(release);
        return stopping;
      },
    };
  } catch (error) {
    release();
    throw error;
  }
}

function agentSpec(spec: SandboxSpec, { settings, env }: AgentPlace, hosts: string[], added: Mount[]): SandboxSpec {
  // Docker cannot open single hosts. There the agent has the --network that the user has chosen.
  const allowedHosts = settings.sandbox === 'docker' ? [] : [...new Set([...spec.allowedHosts, ...hosts])];
  const denied = patternsOf([...(settings.deny ?? []), ...(settings.ask ?? [])], 'host');
  // What lies in the workspace keeps the access that it has there.
  const mounts = [...spec.mounts, ...added.filter(({ path, access }) => access === 'rw' || !isInside(spec.root, path))];
  return {
    ...spec,
    mounts: [...new Map(mounts.map((mount) => [mount.path, mount])).values()].sort(
      (a, b) => a.path.length - b.path.length,
    ),
    allowedHosts,
    egressProxy: createEgressProxy({ env, allowed: allowedHosts, opened: spec.openedHosts, denied }),
  };
}

/** Makes the agent's settings in the project read-only. Their folders become mount points, which cannot be renamed out of the way. */
function projectSettingsMounts({ projectSettings = [] }: ResolvedAgent, { root, mounts }: SandboxSpec): Mount[] {
  const paths = projectSettings.map((name) => join(root, name)).filter(statOf);
  return [
    ...paths.map((path): Mount => ({ path: realPathOf(dirname(path)), access: 'rw' })),
    ...paths.map((path): Mount => ({ path: realPathOf(path), access: 'ro' })),
  ].filter(({ path }) => accessAt(mounts, path) === 'rw');
}

/** A reviewer can write only to its own folder and to the package caches. */
function reviewerSpec(spec: SandboxSpec, folder: string): SandboxSpec {
  const tmp = `${folder}-tmp`;
  mkdirSync(tmp, { recursive: true });
  const readOnly = spec.mounts.map(
    (mount): Mount =>
      mount.access === 'rw' && mount.path !== realPathOf(spec.caches) ? { ...mount, access: 'ro' } : mount,
  );
  const own = [folder, tmp].map((path): Mount => ({ path, access: 'rw' }));
  return { ...spec, root: folder, tmp, aliases: [], mounts: [...readOnly, ...own] };
}

/** The sandbox has a /tmp of its own, so the files there that the agent's command names are mounted, with their packages. */
function programMounts({ command }: ResolvedAgent, { env, mounts }: SandboxSpec): Mount[] {
  const words = (command.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^["']|["']$/g, ''));
  const files = words.flatMap((word, index) => (isAbsolute(word) ? word : index ? [] : (findProgram(word, env) ?? [])));
  return files
    .filter((path) => statOf(path)?.isFile())
    .flatMap((path) => [path, realPathOf(path)].map((each) => each.replace(/(\/node_modules)\/.*/, '$1')))
    .filter((path) => isInside('/tmp', path) && !mounts.some((mount) => isInside(mount.path, path)))
    .map((path): Mount => ({ path, access: 'ro' }));
}
