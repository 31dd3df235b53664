// Wires a session together, and gives each feature its host.

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { resolveCall } from '../core/calls.ts';
import type { Child } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import { type Host, LARGEST_STREAMS } from '../core/host.ts';
import {
  type ApprovalAnswer,
  type ApprovalRequest,
  eventsAfter,
  type RunWriter,
  SHOWN_BYTES,
} from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { type Services, type StorageService, type UserService, withServices } from '../core/services.ts';
import { failed } from '../core/tool.ts';
import type { Workspace } from '../core/workspace.ts';
import { discover, execute } from '../loop/execute.ts';
import { runHooks, stoppedBy, type Turn } from '../loop/hooks.ts';
import { askModel } from '../loop/model-step.ts';
import type { Recorder } from '../loop/recorder.ts';
import { roomIn } from '../util/output.ts';
import { fed, streamsOf, withStreamsApart } from '../util/shell.ts';
import type { Children } from './children.ts';
import { enabled } from './features.ts';
import type { TreeCoordinator } from './tree-budget.ts';

export interface SessionDeps {
  writer: RunWriter;
  recorder: Recorder;
  features: Feature[];
  workspace: Workspace & { close(): Promise<void> };
  model(id: string): Promise<Model>;
  shared: TreeCoordinator;
  children: Children;
  askParent?: Child['onRequest'];
  /** Aborted with a `Stopped`. */
  stopper: AbortController;
  user: Pick<UserService, 'project'> &
    Pick<StorageService, 'mask' | 'secrets'> &
    Pick<Services, 'http'> & {
      confirm?(question: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined>;
    };
}

export function sessionOf(
  { writer, recorder, workspace, model, stopper, user, shared, children, askParent, ...parts }: SessionDeps,
  timers: NodeJS.Timeout[],
): Turn {
  const { signal } = stopper;
  const { outputs } = writer;
  const { features, tools } = enabled(parts.features, recorder.state);
  setMaxListeners(0, signal);

  const services: Services = {
    budget: {
      cost: shared.cost,
      budgetScope: shared.budgetScope,
      claimStep: (maxSteps = Infinity) => shared.claimStep(recorder.state.id, maxSteps),
      halting: shared.halting,
      haltAfter: (ms, verdict) => void timers.push(setTimeout(() => stopper.abort(stoppedBy(verdict)), ms)),
    },
    user: {
      confirm: async (request, until) => user.confirm?.(request, until),
      project: user.project,
      inbox: writer.inbox,
      directions: shared.directions,
    },
    catalog: {
      tools,
      discover: () => discover(turn),
      pinned: () =>
        features.flatMap(({ name: from, pinned }) =>
          [pinned?.(recorder.state.own[from] as object) ?? []]
            .flat()
            .filter(Boolean)
            .map((text) => ({ from, text })),
        ),
      isGuarded: (path, isNew) =>
        features.some(({ name, guards }) => guards?.(recorder.state.own[name] as object, path, isNew)),
      model: (id = recorder.state.model) => model(id),
    },
    storage: {
      cache: writer.cache,
      history: (seq) => eventsAfter(writer, seq),
      childHistory: children.history,
      mask: user.mask,
      secrets: user.secrets,
    },
    askParent: async (request, until = signal) => askParent?.(request, until) ?? null,
    http: user.http,
  };

  const hostFor = ({ name: by }: Feature): Host =>
    withServices(
      {
        workspace,
        outputs,
        signal,
        tree: {
          async run(child) {
            await runHooks(turn, 'beforeAct', { kind: 'child', by, label: child.terms.label });
            return children.run(child);
          },
        },

        async record(...events) {
          signal.throwIfAborted();
          recorder.add(...events);
          await recorder.commit({ durable: true });
        },

        async call(ref, name, input) {
          const call = await resolveCall({ name, arguments: JSON.stringify(input) }, tools, (each) =>
            discover(turn, each),
          );
          if ('problem' in call) return failed(call.problem);
          if (!call.readOnly) return failed(`Not run: ${name} is not known to be read-only.`);
          const objection = await runHooks(turn, 'beforeTool', { ...call, ref });
          return objection?.kind === 'deny' ? failed(objection.reason) : execute(turn, { ...call, ref });
        },

        async ask(purpose, prompt, id = recorder.state.model) {
          await runHooks(turn, 'beforeAct', { kind: 'ask', by, purpose, model: id });
          return askModel(turn, purpose, id, prompt);
        },

        async run(command, { timeoutMs, label, input, env, keepAlive: lingers, room, prelude, isInternal }) {
          await runHooks(turn, 'beforeAct', { kind: 'command', by, command, label });
          if (!isInternal) await user.secrets.refresh(workspace.root);
          signal.throwIfAborted();
          const ref = `h${recorder.state.seq + 1}`;
          recorder.add({ type: 'command.started', ref, by, command, label });
          await recorder.commit();
          const text = typeof input === 'object' ? JSON.stringify(input) : input;
          const script =
            text === undefined ? command : withStreamsApart(fed(command, text, env), `${workspace.tmp}/.${ref}-errors`);
          const started = await (room ?? workspace).start((prelude ?? '') + script, { ref, timeoutMs, signal });
          const { end, hasLeftProcesses } = await started.ended;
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
      },
      services,
    );

  const turn: Turn = { recorder, features, tools, outputs, signal, model, hostFor };
  return turn;
}
