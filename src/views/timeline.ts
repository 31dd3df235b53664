// Formats a run's events as lines for a person: one for each step, and one for each other event worth knowing.

import { depthOf } from '../core/children.ts';
import { summarizesChildren } from '../core/driver.ts';
import type { RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { eventsAfter, type RunReader } from '../core/journal.ts';
import { callsOf, NO_MODEL, textOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { agentOf } from '../drivers/acp/contract.ts';
import { formatDuration } from '../util/duration.ts';
import { parseJson } from '../util/json.ts';
import { clip, formatDollars, formatNumber, oneLine, pluralize } from '../util/text.ts';
import { formatCall, summarizeError } from './calls.ts';
import { startsStep } from './step.ts';
import { formatChildStatus } from './tree.ts';

const INDENT = ' '.repeat(6);

/** Returns a formatter to call with every event in order. It returns undefined for bookkeeping events. */
export function createTimeline(
  features: readonly Feature[],
  from: Partial<Readonly<RunState>> = {},
): (event: RunEvent) => string | undefined {
  const eventKinds = new Map(features.flatMap(({ events = [] }) => events.map((kind) => [kind.type, kind])));
  const running = new Map<string, string>();
  const learntWindows = new Map(Object.entries(from.learntWindows ?? {}));
  let { steps = 0, cost = 0 } = from;
  let window = 0;

  return (event) => {
    if ('cost' in event) cost += event.cost ?? 0;
    if ('data' in event) return indented(eventKinds.get(event.type)?.describe(event));
    switch (event.type) {
      case 'run.started':
        return `Run ${event.run} in ${event.folder}, with ${describeModel(event)}`;
      case 'run.resumed':
        return `Resumed${steps ? ` after step ${steps}` : ''}, with ${describeModel(event)}`;
      case 'run.forked':
        return `Forked here from run ${event.from}`;
      case 'child.started':
        return indented(`┌ ${event.label} (${event.child})`);
      case 'child.ended':
        return indented(`└ ${event.label}: ${formatChildStatus(event, event.spend)}`);
      case 'notice':
        return indented(event.text);
      case 'message':
        return event.from === 'user' ? indented(`User: ${oneLine(event.text, 200)}`) : undefined;
      case 'command.started':
        return event.label ? indented(`${event.label}: ${oneLine(event.command, 100)}`) : undefined;
      case 'tool.started':
        running.set(event.ref, formatCall(event.tool, event.input));
        return undefined;
      case 'tool.finished': {
        const call = running.get(event.ref);
        running.delete(event.ref);
        if (event.status === 'ok') return undefined;
        const prefix = call ? `${clip(call, 40)}: ` : '';
        return indented(prefix + summarizeError(event.text));
      }
      case 'model.changed':
        return indented(`The model is now ${event.model}.`);
      case 'model.failed':
        return indented(`${event.model}: ${event.failure.message}`);
      case 'model.asked':
        window = Math.min(event.window, learntWindows.get(event.model) ?? Infinity);
        return undefined;
      case 'model.limited':
        learntWindows.set(event.model, event.window);
        return indented(`${event.model} takes only ${formatNumber(event.window)} tokens.`);
      case 'context.compacted': {
        const what = event.summary
          ? `Summarised up to step ${event.summary.through}`
          : `Folded ${pluralize(event.folds.length, 'result')}`;
        return indented(
          `${what}, from ${formatNumber(event.before)} to ${formatNumber(event.after)} tokens: ${event.why}.`,
        );
      }
      case 'model.replied': {
        if (event.purpose !== 'step') return undefined;
        const contextPercent = `${Math.round((100 * (event.usage.input + event.usage.output)) / window)}%`;
        steps++;
        const figures = [
          String(steps).padStart(4),
          formatDuration(event.elapsed).padStart(6),
          `ctx ${contextPercent.padStart(3)}`,
        ];
        if (event.cost !== undefined) figures.push(formatDollars(cost));
        const calls = callsOf(event.parts).map((call) => formatCall(call.name, parseJson(call.arguments)));
        const what = calls.length > 2 ? `${calls.length} calls: ${calls.join(' | ')}` : calls.join(' | ');
        return [...figures, oneLine(what, 120) || 'answer'].join('  ');
      }
      case 'step.started': {
        const figures = [String(++steps).padStart(4), formatDuration(event.elapsed).padStart(6)];
        return [...figures, ...(cost ? [formatDollars(cost)] : []), "the agent's turn"].join('  ');
      }
      case 'step.reported': {
        const calls = callsOf(event.parts).map((call) => `> ${formatCall(call.name, parseJson(call.arguments), 120)}`);
        return indented([oneLine(textOf(event.parts), 200), ...calls].filter(Boolean).join('\n'));
      }
      default:
        return undefined;
    }
  };
}

const indented = (text: string | undefined): string | undefined =>
  text && INDENT + text.replaceAll('\n', `\n${INDENT}`);

function describeModel({ model, settings }: RunEvent & { type: 'run.started' | 'run.resumed' }): string {
  const agent = agentOf(settings);
  if (agent) return `the agent ${oneLine(agent, 100)}`;
  if (model === NO_MODEL) return 'no model';
  return settings.baseUrl ? `${model} at ${settings.baseUrl}` : model;
}

/** The run's totals before its last `lastSteps` steps. Reads ever more of the journal's end until it finds them. */
export async function totalsBeforeLastSteps(
  lastSteps: number,
  reader: RunReader,
  state: Readonly<RunState>,
): Promise<Pick<RunState, 'seq' | 'steps' | 'cost'>> {
  for (let eventCount = 8 * lastSteps + 8; state.steps > lastSteps; eventCount *= 2) {
    const requests: { seq: number; steps: number; cost: number }[] = [];
    const since = { steps: 0, cost: 0 };
    for await (const event of eventsAfter(reader, Math.max(0, state.seq - eventCount))) {
      if (event.seq > state.seq) break;
      if ((event.type === 'model.asked' && event.purpose === 'step') || event.type === 'step.started')
        requests.push({ seq: event.seq - 1, ...since });
      if (startsStep(event)) since.steps++;
      if ('cost' in event) since.cost += event.cost ?? 0;
    }
    const first = requests.find(({ steps }) => since.steps - steps === lastSteps);
    if (first)
      return { seq: first.seq, steps: state.steps - lastSteps, cost: (state.cost ?? 0) - since.cost + first.cost };
    if (eventCount >= state.seq) break;
  }
  return { seq: 0, steps: 0 };
}

/** A timeline for the live events of a run and its children. A child's lines are indented and start with its label. */
export function createLiveTimeline(): (
  event: RunEvent,
  state: Readonly<RunState>,
  features: readonly Feature[],
) => string | undefined {
  const timelines = new Map<string, ReturnType<typeof createTimeline>>();
  let hidesChildren = false;
  return (event, state, features) => {
    hidesChildren ||= summarizesChildren(features, state);
    if (hidesChildren && (state.terms || event.type.startsWith('child.'))) return undefined;
    const formatEvent = timelines.get(state.id) ?? createTimeline(features, state);
    timelines.set(state.id, formatEvent);
    if (event.type === 'run.ended') timelines.delete(state.id);
    const line = formatEvent(event);
    if (!state.terms || !line) return line;
    // The parent has already printed the child's start, and the notices that apply to both.
    const isOpening =
      event.type === 'run.started' || event.type === 'run.resumed' || (event.type === 'notice' && !state.calls);
    const margin = `${INDENT}${'│ '.repeat(depthOf(state.id))}${clip(state.terms.label, 24)}  `;
    return isOpening ? undefined : line.replace(/^ */gm, () => margin);
  };
}
