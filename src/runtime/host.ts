// Wires a session together, and gives each feature its host.

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { resolveCall } from '../core/calls.ts';
import type { Child } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import { type Host, LARGEST_STREAMS } from '../core/host.ts';
import { type Answer, eventsAfter, type Question, type RunWriter, SHOWN_BYTES } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { roomIn } from '../core/output.ts';
import { fed, streamsOf, withStreamsApart } from '../core/shell.ts';
import { failed } from '../core/tool.ts';
import type { Workspace } from '../core/workspace.ts';
import { discover, execute } from '../loop/execute.ts';
import { askModel } from '../loop/model-step.ts';
import type { Recorder } from '../loop/recorder.ts';
import { consult, type Session, stoppedBy } from '../loop/session.ts';
import type { Children } from './children.ts';
import { enabled } from './features.ts';
import type { Shared } from './tree.ts';

export interface Parts {
  writer: RunWriter;
  recorder: Recorder;
  features: Feature[];
  workspace: Workspace & { close(): Promise<void> };
  model(id: string): Promise<Model>;
  shared: Shared;
  children: Children;
  askParent?: Child['onRequest'];
  /** Aborted with a `Stopped`. */
  stopper: AbortController;
  user: Pick<Host, 'project' | 'mask' | 'secrets' | 'http'> & {
    confirm?(question: Question, signal: AbortSignal): Promise<Answer | undefined>;
  };
}

export function sessionOf(
  { writer, recorder, workspace, model, stopper, user, shared, children, askParent, ...parts }: Parts,
  timers: NodeJS.Timeout[],
): Session {
  const { signal } = stopper;
  const { outputs } = writer;
  const { features, tools } = enabled(parts.features, recorder.state);
  setMaxListeners(0, signal);

  const hostFor = ({ name: by }: Feature): Host => ({
    workspace,
    outputs,
    tools,
    signal,
    tree: {
      async run(child) {
        await consult(session, 'beforeAct', { kind: 'child', by, label: child.terms.label });
        return children.run(child);
      },
      history: children.history,
      askParent: async (request, until = signal) => askParent?.(request, until) ?? null,
      cost: shared.cost,
      budgetScope: shared.budgetScope,
      claimStep: (most = Infinity) => shared.claimStep(recorder.state.id, most),
      halting: shared.halting,
      directions: shared.directions,
    },

    async record(...events) {
      signal.throwIfAborted();
      recorder.add(...events);
      await recorder.commit({ durable: true });
    },
    model: (id = recorder.state.model) => model(id),
    pinned: () =>
      features.flatMap(({ name: from, pinned }) =>
        [pinned?.(recorder.state.own[from] as object) ?? []]
          .flat()
          .filter(Boolean)
          .map((text) => ({ from, text })),
      ),
    isGuarded: (path, isNew) =>
      features.some(({ name, guards }) => guards?.(recorder.state.own[name] as object, path, isNew)),
    history: (seq) => eventsAfter(writer, seq),
    cache: writer.cache,
    confirm: async (question, until) => user.confirm?.(question, until),
    project: user.project,
    mask: user.mask,
    secrets: user.secrets,
    http: user.http,
    discover: () => discover(session),

    async call(ref, name, input) {
      const call = await resolveCall({ name, arguments: JSON.stringify(input) }, tools, (each) =>
        discover(session, each),
      );
      if ('problem' in call) return failed(call.problem);
      if (!call.readOnly) return failed(`Not run: ${name} is not known to be read-only.`);
      const objection = await consult(session, 'beforeTool', { ...call, ref });
      return objection?.kind === 'deny' ? failed(objection.reason) : execute(session, { ...call, ref });
    },

    async ask(purpose, prompt, id = recorder.state.model) {
      await consult(session, 'beforeAct', { kind: 'ask', by, purpose, model: id });
      return askModel(session, purpose, id, prompt);
    },

    async run(command, { timeoutMs, label, input, env, lingers, room, prelude, isInternal }) {
      await consult(session, 'beforeAct', { kind: 'command', by, command, label });
      if (!isInternal) await user.secrets.refresh(workspace.root);
      signal.throwIfAborted();
      const ref = `h${recorder.state.seq + 1}`;
      recorder.add({ type: 'command.started', ref, by, command, label });
      await recorder.commit();
      const text = typeof input === 'object' ? JSON.stringify(input) : input;
      const script =
        text === undefined ? command : withStreamsApart(fed(command, text, env), `${workspace.tmp}/.${ref}-errors`);
      const started = await (room ?? workspace).start((prelude ?? '') + script, { ref, timeoutMs, signal });
      const { end, lingers: hasLeftProcesses } = await started.ended;
      // A server that one check left behind would answer for the next.
      if (!lingers) await started.stop();
      recorder.add({ type: 'command.finished', ref, end });
      signal.throwIfAborted();
      return {
        ref,
        end,
        hasLeftProcesses,
        stop: started.stop,
        streams:
          text === undefined
            ? undefined
            : streamsOf(outputs.slice(ref, 0, Math.min(outputs.size(ref), LARGEST_STREAMS)).toString()),
        output: outputs.excerpt(ref, { limit: roomIn(recorder.state, SHOWN_BYTES) }),
      };
    },

    wait: (ms, until = signal) => sleep(ms, undefined, { signal: until }),
    haltAfter: (ms, verdict) => void timers.push(setTimeout(() => stopper.abort(stoppedBy(verdict)), ms)),
    inbox: writer.inbox,
  });

  const session: Session = { recorder, features, tools, outputs, signal, model, hostFor };
  return session;
}
