// What can change in a sandbox's network while it runs: the hosts that it may reach, and the ports that the user can.
import pLimit from 'p-limit';
import type { SandboxNetwork, SandboxServer, Workspace } from '../../core/workspace.ts';
import { agentOf } from '../../drivers/acp/contract.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { UsageError } from '../../util/errors.ts';
import type { Launcher } from '../../workspace/process/launcher.ts';
import { PROXY_PORT } from '../../workspace/sandbox/bubblewrap.ts';
import { loopbackPorts } from '../../workspace/sandbox/hosts.ts';
import { findListeningPorts } from '../../workspace/sandbox/listening-ports.ts';
import { findMirrorHosts } from '../../workspace/sandbox/mirrors.ts';
import { createRelay, RELAY_PORT } from '../../workspace/sandbox/relay.ts';
import type { SandboxSpec } from '../../workspace/sandbox/spec.ts';
import { createPublishedPorts } from './published-ports.ts';

const SERVER_POLL_MS = 1000;

export interface NetworkOptions extends Pick<Workspace, 'spawnSandboxed' | 'hasProcesses'> {
  spec: SandboxSpec;
  settings: RunSettings;
  /** Absent without a sandbox. */
  launcher?: Launcher;
  /** Present in a session, where every server is published. It is told of each. */
  onServer?(server: SandboxServer): void;
}

export interface OpenNetwork extends SandboxNetwork {
  close(): void;
}

export async function openNetwork(options: NetworkOptions): Promise<OpenNetwork> {
  const { spec, settings, launcher, spawnSandboxed, hasProcesses, onServer } = options;
  const { egressProxy, allowedHosts, openedHosts } = spec;
  const isDocker = settings.sandbox === 'docker';
  const hasOwnLoopback = Boolean(launcher) && process.platform === 'linux' && !isDocker;
  if (settings.publish?.length && (isDocker || agentOf(settings)))
    throw new UsageError(
      `--publish does not reach into ${isDocker ? 'a container' : "another agent's sandbox"}. Leave it out.`,
    );

  const relay = createRelay({ spawn: spawnSandboxed, onOutgoing: egressProxy.accept, join: egressProxy.join });
  spec.acceptRelayed = relay.accept;
  function listening(): number[] {
    const pid = hasOwnLoopback ? launcher?.sandboxPid?.() : undefined;
    const own = [PROXY_PORT, RELAY_PORT, ...loopbackPorts(allowedHosts)];
    return pid && hasProcesses() ? findListeningPorts(pid).filter((port) => !own.includes(port)) : [];
  }
  const ports = createPublishedPorts({ listening, carryIn: relay.carryIn });
  try {
    for (const each of hasOwnLoopback ? (settings.publish ?? []) : []) await ports.publish(each);
  } catch (error) {
    ports.close();
    throw error;
  }

  const oneAtATime = pLimit(1);
  let announced: SandboxServer[] = [];
  const findServers = (): Promise<SandboxServer[]> =>
    oneAtATime(async () => {
      const servers = await ports.update({ offers: Boolean(onServer) });
      for (const server of servers)
        if (server.url && !announced.some(({ url }) => url === server.url)) onServer?.(server);
      announced = servers;
      return servers;
    });
  // A server may begin to listen only after the turn has ended.
  const timer = onServer && setInterval(() => findServers().catch(() => {}), SERVER_POLL_MS).unref();

  /** Brings this sandbox up to date with the hosts that have been opened, here or in a run above. */
  async function applyOpenedHosts(): Promise<void> {
    const fresh = isDocker ? [] : openedHosts.filter((host) => !allowedHosts.includes(host));
    if (!fresh.length) return;
    allowedHosts.push(...fresh);
    if (!launcher?.sandboxPid?.()) return;
    // Some tools are given the proxy, and the user's servers their ports, only when a sandbox starts.
    if (!hasProcesses()) await launcher.close();
    else for (const port of loopbackPorts(fresh)) await relay.listenInside(port);
  }

  return {
    hasOwnLoopback,
    findServers,
    applyOpenedHosts,
    openedHosts: () => openedHosts,
    openHosts(hosts) {
      const all = [...hosts, ...findMirrorHosts(hosts, spec, spec.mounts)];
      openedHosts.push(...new Set(all.filter((host) => !openedHosts.includes(host))));
    },
    askBeforeRefusing: egressProxy.askBeforeRefusing,
    close() {
      clearInterval(timer);
      ports.close();
    },
  };
}
