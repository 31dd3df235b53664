// A run's state, which is computed from its events alone. It is plain JSON, so that a checkpoint can stand in for the events before it.

import type { JsonObject } from '../util/json.ts';
import { type ChildOptions, type ChildRecord, type Spend, sumSpend } from './children.ts';
import {
  applyCompaction,
  type Call,
  type ContextEntry,
  type StepEntry,
  type TurnStart,
  withoutTurn,
} from './context.ts';
import { pickOutcome, type RunEvent, type RunOutcome } from './events.ts';
import type { FeatureFinding } from './findings.ts';
import { callsOf, noUsage, type ReplyPart, type StoredImage, type ToolSpec, textOf, type Usage } from './model.ts';

/** Whether a run of the model loop with these settings changes no file of its workspace: by a call, a check or a restoration. */
export const leavesFilesAlone = ({
  permission,
  setup,
  verify,
  protect,
  worktree,
  agent,
}: Record<string, unknown>): boolean =>
  permission === 'read-only' && !setup && !verify && !protect && !worktree && !agent;

/** The causes with which a run ends because its work fell short, and not for a limit or an error. */
export const FAILED_WORK_CAUSES = ['check-failed', 'review-rejected', 'stuck', 'blocked'];

export interface RunState {
  id: string;
  folder: string;
  task: string;
  system: string;
  tools: ToolSpec[];
  settings: JsonObject;
  features: string[];
  model: string;
  isAttended?: boolean;
  /** The name of the driver that does the run's work. */
  driver: string;
  /** Longrein's own model loop drives it, so it has a transcript, and only its tools change the files. */
  usesModelLoop: boolean;
  /** The user's messages go to its driver. Otherwise they go to its children, which do the work. */
  readsMessages: boolean;
  /** The options that its parent has given it. Present only if the run is a child. */
  terms?: ChildOptions;
  /** The context window in tokens: as stated for the model, or smaller if a request has shown that. */
  window: number;
  /** The smaller windows that requests have shown, by model. */
  learntWindows: Record<string, number>;

  /** These three are copied from the last event. */
  seq: number;
  at: number;
  elapsed: number;

  steps: number;
  /** The step that a change to the files now belongs to. If its children do the work, all of that is step 1. */
  snapshotStep: number;
  calls: number;
  requests: number;
  usage: Usage;
  /** Absent until a model with known prices has been asked. */
  cost?: number;
  /** The size of the context at the last reply, in the provider's tokens. */
  contextTokens: number;

  /** What the model sees, oldest first. */
  context: ContextEntry[];
  turnStart: TurnStart;
  /** The last reply, if it had no calls and nothing has been said to the model since. */
  answer?: string;
  ending?: RunOutcome;
  /** The run's children, by their keys. */
  children: Record<string, ChildRecord>;
  /** Each feature's own state, by its name. */
  own: Record<string, unknown>;
  savedFindings: FeatureFinding[];
}

/** The name of the default driver, the model loop. */
export const AGENT_DRIVER = 'agent';

export const emptyState = (): RunState => ({
  id: '',
  folder: '',
  task: '',
  system: '',
  tools: [],
  settings: {},
  features: [],
  model: '',
  driver: AGENT_DRIVER,
  usesModelLoop: true,
  readsMessages: true,
  window: 0,
  learntWindows: {},
  seq: 0,
  at: 0,
  elapsed: 0,
  steps: 0,
  snapshotStep: 0,
  calls: 0,
  requests: 0,
  usage: noUsage(),
  contextTokens: 0,
  context: [],
  turnStart: { seq: 0, steps: 0 },
  children: {},
  own: {},
  savedFindings: [],
});

const lastStep = (state: Readonly<RunState>): StepEntry | undefined =>
  state.context.findLast((entry) => entry.kind === 'step');

/** The calls of the last reply that have no result yet, in their order. */
export const openCalls = (state: Readonly<RunState>): Call[] =>
  lastStep(state)?.calls.filter((call) => !call.result) ?? [];

export const windowOf = (state: Readonly<RunState>, model: string, stated: number): number =>
  Math.min(stated, state.learntWindows[model] ?? stated);

/** Changes `state` in place: a copy for each event would make a step cost as much as the context is long. */
export function applyEvent(state: RunState, event: RunEvent): void {
  Object.assign(state, { seq: event.seq, at: event.at, elapsed: event.elapsed });
  switch (event.type) {
    case 'run.started': {
      const { run: id, folder, task, system, tools, settings, features, model, program, terms } = event;
      Object.assign(state, { id, folder, task, system, tools, settings, features, model, terms });
      state.driver = program ?? AGENT_DRIVER;
      state.usesModelLoop = program === undefined;
      state.readsMessages = state.usesModelLoop || event.readsMessages === true;
      state.snapshotStep = state.readsMessages ? 0 : 1;
      state.isAttended = event.isAttended;
      addMessage(state, 'user', task, event.images);
      break;
    }
    case 'run.resumed':
      if (event.dropsLastTurn) dropLastTurn(state);
      state.turnStart = { seq: event.seq, steps: state.steps };
      if (event.settings.contextWindow !== state.settings.contextWindow) state.learntWindows = {};
      Object.assign(state, { settings: event.settings, features: event.features, model: event.model });
      state.isAttended = event.isAttended;
      state.folder = event.folder ?? state.folder;
      state.ending = undefined;
      break;
    case 'run.ended':
      state.ending = pickOutcome(event);
      break;
    case 'step.started':
      state.context.push({ kind: 'step', step: ++state.steps, model: state.driver, parts: [], calls: [] });
      state.snapshotStep = state.steps;
      break;
    case 'step.reported':
      state.calls += callsOf(event.parts).length;
      spend(state, event);
      break;
    case 'findings.saved':
      state.savedFindings = event.findings;
      break;
    case 'program.answered':
      state.answer = event.text;
      break;
    case 'child.started':
      state.children[event.key] = { id: event.child, label: event.label };
      break;
    case 'child.ended':
      state.children[event.key] = {
        id: event.child,
        label: event.label,
        ending: pickOutcome(event),
        spend: event.spend,
      };
      break;
    case 'message':
      if (event.from === 'user') state.task ||= event.text;
      addMessage(state, event.from, event.text, event.images);
      break;
    case 'model.changed':
      state.model = event.model;
      break;
    case 'model.asked':
      if (event.purpose === 'step')
        Object.assign(state, { requests: state.requests + 1, window: windowOf(state, event.model, event.window) });
      break;
    case 'model.limited':
      state.learntWindows[event.model] = event.window;
      break;
    case 'context.compacted':
      state.context = applyCompaction(state.context, event, state.requests + 1);
      break;
    case 'model.failed':
      spend(state, event);
      break;
    case 'model.replied':
      spend(state, event);
      if (event.purpose === 'step') addStep(state, event);
      break;
    case 'tool.started':
      updateCall(state, event.ref, { started: { tool: event.tool, input: event.input, readOnly: event.readOnly } });
      break;
    case 'tool.finished':
      updateCall(state, event.ref, { result: { status: event.status, text: event.text, images: event.images } });
      break;
  }
}

/** If the task goes with the turn, the user's next message becomes the task. */
function dropLastTurn(state: RunState): void {
  state.context = withoutTurn(state.context, state.turnStart);
  if (!state.context.some((entry) => entry.kind === 'message' && entry.from === 'user')) state.task = '';
}

function addMessage(state: RunState, from: string, text: string, images?: StoredImage[]): void {
  state.context.push({
    kind: 'message',
    ref: `m${state.seq}`,
    from,
    text,
    ...(images && { images }),
    request: state.requests + 1,
  });
  state.answer = undefined;
}

function addStep(state: RunState, { model, parts, usage }: { model: string; parts: ReplyPart[]; usage: Usage }): void {
  const calls = callsOf(parts).map((call) => ({
    ref: `c${++state.calls}`,
    name: call.name,
    arguments: call.arguments,
  }));
  state.context.push({ kind: 'step', step: ++state.steps, model, parts, calls });
  state.snapshotStep = state.steps;
  state.contextTokens = usage.input + usage.output;
  state.answer = calls.length ? undefined : textOf(parts).trim();
}

function updateCall(state: RunState, ref: string, change: Partial<Call>): void {
  const call = lastStep(state)?.calls.find((each) => each.ref === ref);
  if (call) Object.assign(call, change);
}

function spend(state: RunState, { usage = noUsage(), cost }: { usage?: Usage; cost?: number }): void {
  for (const kind of ['input', 'cacheRead', 'cacheWrite', 'output'] as const) state.usage[kind] += usage[kind];
  if (cost !== undefined) state.cost = (state.cost ?? 0) + cost;
}

/** Whether the work passed its check, for memory and tuning to learn from. Undefined if no check has judged it. */
export function hasPassed({ settings }: Readonly<RunState>, { outcome, cause }: RunOutcome): boolean | undefined {
  if (!settings.verify) return undefined;
  if (outcome === 'done') return true;
  return FAILED_WORK_CAUSES.includes(cause) ? false : undefined;
}

export const userSpokeSinceLastStep = ({ context }: Readonly<RunState>): boolean =>
  context.findLast((entry) => entry.kind === 'step' || entry.from === 'user')?.kind === 'message';

/** The texts of the messages since the last step. */
export function unreadMessages({ context }: Readonly<RunState>): string[] {
  const sinceLastStep = context.slice(context.findLastIndex(({ kind }) => kind === 'step') + 1);
  return sinceLastStep.flatMap((entry) => (entry.kind === 'message' ? entry.text : []));
}

/** The run's totals. Each child counts with what it had spent when it last stopped. */
export const spendOf = ({ steps, usage, cost, children }: Readonly<RunState>): Spend =>
  sumSpend([{ runs: 1, steps, usage, cost }, ...Object.values(children).flatMap(({ spend }) => spend ?? [])]);

/** Whether the event is a part of the job itself, and no longer of the preparations such as the set-up and the first check. */
export const isWork = (event: RunEvent, run: Readonly<RunState>): boolean =>
  ['model.asked', 'step.started', 'child.started', 'tool.started'].includes(event.type) || isDriversCommand(event, run);

/** Whether the event starts a command that is a driver's own work, as a tool call is the model's. */
export const isDriversCommand = (event: RunEvent, run: Readonly<RunState>): boolean =>
  event.type === 'command.started' && !run.usesModelLoop && event.by === run.driver;
