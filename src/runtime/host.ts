// Builds what the loop and the features act through: the `Turn`, each feature's host, and the built-in features' services.

import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenFeature } from '../core/builtin-feature.ts';
import { resolveCall } from '../core/calls.ts';
import type { Child } from '../core/children.ts';
import type { Note } from '../core/context.ts';
import { type CommandResult, type Host, MAX_STREAMS_BYTES, type RunOptions } from '../core/host.ts';
import { eventsAfter, MAX_EXCERPT_BYTES, type RunWriter } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { type Services, withServices } from '../core/services.ts';
import { failed } from '../core/tool.ts';
import type { Workspace } from '../core/workspace.ts';
import { discover, execute } from '../loop/execute.ts';
import { judgeCall, runHooks } from '../loop/hooks.ts';
import { askModel } from '../loop/model-step.ts';
import type { Recorder } from '../loop/recorder.ts';
import { contextFor, stoppedBy, type Turn } from '../loop/turn.ts';
import { stringifyExactly } from '../util/large-integers.ts';
import { outputByteLimit } from '../util/output.ts';
import { splitStreams, withSeparateStderr, withStdinAndEnv } from '../util/shell.ts';
import type { OpenSnapshots } from '../workspace/snapshots/snapshots.ts';
import type { Children } from './children.ts';
import type { AppContext, ParentLink } from './contracts.ts';
import { enabledFeatures } from './features.ts';
import type { TreeCoordinator } from './tree-budget.ts';

/** The parts that a turn is built from. */
export interface TurnDeps {
  app: AppContext;
  writer: RunWriter;
  recorder: Recorder;
  /** All of them, including those that are switched off. */
  features: OpenFeature[];
  workspace: Workspace & { snapshots: OpenSnapshots };
  model(id: string): Promise<Model>;
  tree: TreeCoordinator;
  children: Children;
  user: NonNullable<ParentLink['user']>;
  askParent?: Child['onRequest'];
  /** It is aborted with a `Stopped`. */
  stopper: AbortController;
  /** They are cleared when the turn ends. */
  timers: NodeJS.Timeout[];
}

export function createTurn(deps: TurnDeps): Turn {
  const { app, writer, recorder, model, stopper } = deps;
  const hosts = new Map<string, Host>();
  const turn: Turn = {
    ...enabledFeatures(app.builtins, deps.features, recorder.state),
    recorder,
    outputs: writer.outputs,
    signal: stopper.signal,
    model,
    hostFor(name) {
      const host = hosts.get(name) ?? withServices(createHost(name, turn, deps), services);
      hosts.set(name, host);
      return host;
    },
  };
  const services = createServices(turn, deps);
  return turn;
}

/** `by` is the name of the feature, under which its actions are recorded. */
function createHost(by: string, turn: Turn, deps: TurnDeps): Host {
  const { recorder, outputs, signal, tools } = turn;
  return {
    workspace: deps.workspace,
    outputs,
    signal,
    tree: {
      async run(child) {
        await runHooks(turn, 'beforeAct', { kind: 'child', by, label: child.terms.label });
        return deps.children.run(child);
      },
    },

    async record(...events) {
      signal.throwIfAborted();
      recorder.add(...events);
      await recorder.commit({ durable: true });
    },

    async ask(purpose, prompt, id = recorder.state.model) {
      await runHooks(turn, 'beforeAct', { kind: 'ask', by, purpose, model: id });
      return askModel(turn, purpose, id, prompt);
    },

    async run(command, options) {
      await runHooks(turn, 'beforeAct', { kind: 'command', by, command, label: options.label });
      return runCommand(by, command, options, deps);
    },

    async call(ref, name, input) {
      const call = await resolveCall({ name, arguments: JSON.stringify(input) }, tools, (each) => discover(turn, each));
      if ('problem' in call) return failed(call.problem);
      if (!call.readOnly) return failed(`Not run: ${name} is not known to be read-only.`);
      const denial = await judgeCall(turn, { ...call, ref });
      return denial === undefined ? execute(turn, { ...call, ref }) : failed(denial);
    },

    wait: (ms, until = signal) => sleep(ms, undefined, { signal: until }),
  };
}

async function runCommand(by: string, command: string, options: RunOptions, deps: TurnDeps): Promise<CommandResult> {
  const { timeoutMs, label, input, env, keepAlive, room, prelude = '', isInternal } = options;
  const { app, recorder, workspace } = deps;
  const { outputs } = deps.writer;
  const { signal } = deps.stopper;
  if (!isInternal) await app.masker.refresh(workspace.root);
  signal.throwIfAborted();
  const ref = `h${recorder.state.seq + 1}`;
  recorder.add({ type: 'command.started', ref, by, command, label });
  // A driver's command is the run's work, as a tool call is, so its start must outlast a power cut too.
  await recorder.commit({ durable: !recorder.state.usesModelLoop && by === recorder.state.driver });

  const stdin = typeof input === 'object' ? stringifyExactly(input) : input;
  const script =
    stdin === undefined
      ? command
      : withSeparateStderr(withStdinAndEnv(command, stdin, env), `${workspace.tmp}/.${ref}-errors`);
  const started = await (room ?? workspace).start(prelude + script, { ref, timeoutMs, signal });
  const { end, hasLeftProcesses } = await started.ended;
  // A server that one check left behind would answer for the next.
  if (!keepAlive) await started.stop();
  recorder.add({ type: 'command.finished', ref, end });
  signal.throwIfAborted();

  const output = outputs.excerpt(ref, { limit: outputByteLimit(recorder.state, MAX_EXCERPT_BYTES) });
  const result = { ref, end, output, hasLeftProcesses, stop: started.stop };
  if (stdin === undefined) return result;
  const whole = outputs.slice(ref, 0, Math.min(outputs.size(ref), MAX_STREAMS_BYTES));
  return { ...result, streams: splitStreams(whole.toString()) };
}

function createServices(turn: Turn, deps: TurnDeps): Services {
  const { app, writer, tree, user, stopper } = deps;
  const { state } = turn.recorder;

  function pinnedBy(feature: OpenFeature): Note[] {
    const texts = [feature.pinned?.(contextFor(turn, feature).own) ?? []].flat();
    return texts.filter(Boolean).map((text) => ({ from: feature.name, text }));
  }

  return {
    budget: {
      cost: tree.cost,
      budgetScope: tree.budgetScope,
      claimStep: (maxSteps = Infinity) => tree.claimStep(state.id, maxSteps),
      halting: tree.halting,
      haltAfter(ms, verdict) {
        deps.timers.push(setTimeout(() => stopper.abort(stoppedBy(verdict)), ms));
      },
    },
    user: { confirm: user.confirm, project: user.project, inbox: writer.inbox, directions: tree.directions },
    catalog: {
      tools: turn.tools,
      discover: () => discover(turn),
      pinned: () => turn.features.filter(({ pinned }) => pinned).flatMap(pinnedBy),
      instructionsFor: async (folders) =>
        (await deps.features.find((each) => each.instructionsFor)?.instructionsFor?.(folders, deps.workspace)) ?? [],
      isGuarded: (path, isNew) =>
        turn.features.some((feature) => feature.guards?.(contextFor(turn, feature).own, path, isNew)),
      model: (id = state.model) => turn.model(id),
    },
    storage: {
      home: app.home,
      cache: writer.cache,
      history: (seq) => eventsAfter(writer, seq),
      childHistory: deps.children.history,
      mask: app.masker.all,
      secrets: app.masker,
    },
    askParent: async (request, until = turn.signal) => deps.askParent?.(request, until) ?? null,
    http: user.http,
  };
}
