// Asks the user of a session before a host is refused, and tells the model which hosts are open and who can reach its servers.
import * as z from 'zod';
import { decided } from '../../core/approval.ts';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { hostGrant } from '../../workspace/sandbox/hosts.ts';
import * as prompts from './prompts.ts';

const hostsOpened = defineEvent('network/opened', z.array(z.string()), (hosts) => `Opened: ${hosts.join(', ')}.`);
const serversDescribed = defineEvent('network/servers', z.array(z.string()));

interface NetworkState {
  /** The hosts that the user has opened since the run began. */
  hosts: string[];
  /** What the model has been told of servers. */
  serverNotes: string[];
}
type NetworkContext = HookContext<NetworkState>;

export const network = defineBuiltin<NetworkState>({
  name: 'network',
  events: [hostsOpened, serversDescribed],
  initial: { hosts: [], serverNotes: [] },
  scope: 'session',
  reduce(own, event) {
    if (hostsOpened.is(event)) own.hosts.push(...event.data);
    if (serversDescribed.is(event)) own.serverNotes = [...own.serverNotes, ...event.data].slice(-50);
    return own;
  },
  open: openNetworkFeature,
});

function openNetworkFeature(): FeatureInstance<NetworkState> {
  /** The answers that hold until the next step, and those still awaited. One command makes many connections. */
  const answers = new Map<string, Promise<boolean>>();
  const denied = new Set<string>();
  /** Decisions wait here for the next hook, since they come while a command runs. */
  const unrecorded: NewEvent[] = [];

  async function ask(host: string, { run, host: runHost }: NetworkContext): Promise<boolean> {
    const { user } = servicesOf(runHost);
    const action = { ref: `host-${run.seq}`, tier: 'command', what: prompts.hostQuestion(host), rule: 'host' } as const;
    const answer = await user.confirm(
      { run: run.id, ref: action.ref, what: action.what, host, always: host },
      runHost.signal,
    );
    if (!answer) return false;
    const { isAllowed, isAlways, isForSession, by } = answer;
    unrecorded.push(decided({ ...action, isAllowed, by }));
    if (!isAllowed) denied.add(host);
    if (isAllowed && isAlways) user.project.grant([hostGrant(host)]);
    if (isAllowed && (isAlways || isForSession)) runHost.workspace.network.openHosts([host]);
    return isAllowed;
  }

  function askOnce(host: string, context: NetworkContext): Promise<boolean> {
    if (denied.has(host)) return Promise.resolve(false);
    const answer = answers.get(host) ?? ask(host, context).catch(() => false);
    answers.set(host, answer);
    return answer;
  }

  /** The hosts that are open and not yet on record. */
  const freshHosts = ({ own, host }: NetworkContext): string[] =>
    host.workspace.network.openedHosts().filter((each) => !own.hosts.includes(each));

  return {
    async onStart(context) {
      const { own, run, host } = context;
      const { network } = host.workspace;
      network.openHosts(own.hosts);
      await network.applyOpenedHosts();
      if (run.isAttended) network.askBeforeRefusing((name) => askOnce(name, context));
    },

    async beforeModel(context) {
      const { own, host } = context;
      const { network } = host.workspace;
      for (const [name, answer] of answers) void answer.then(() => answers.delete(name));
      await network.applyOpenedHosts();
      const events = unrecorded.splice(0);
      const hosts = freshHosts(context);
      if (hosts.length) events.push(hostsOpened(hosts), message('network', prompts.hostsOpened(hosts)));
      const notes = (await network.findServers())
        .map(prompts.describeServer)
        .filter((note) => !own.serverNotes.includes(note));
      if (notes.length) events.push(serversDescribed(notes), message('network', notes.join('\n')));
      return { events };
    },

    prepareTool: ({ host }) => host.workspace.network.applyOpenedHosts(),

    onClose(context) {
      // Between turns nobody is asked.
      context.host.workspace.network.askBeforeRefusing(undefined);
      answers.clear();
      const hosts = freshHosts(context);
      return { events: [...unrecorded.splice(0), ...(hosts.length ? [hostsOpened(hosts)] : [])] };
    },
  };
}
