// A run's events as lines for a person: one for each step, and one for whatever else they should know.

import { depthOf } from '../core/children.ts';
import { summarizesChildren } from '../core/driver.ts';
import type { RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { eventsAfter, type RunReader } from '../core/journal.ts';
import { callsOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { formatDuration } from '../util/duration.ts';
import { parseJson } from '../util/json.ts';
import { clip, count, dollars, grouped, oneLine } from '../util/text.ts';
import { callLine, gistOf } from './calls.ts';
import { standingOf } from './tree.ts';

const INDENT = ' '.repeat(6);

/** Returns a function to be given every event in order. It says nothing of events that are mere bookkeeping. */
export function timeline(
  features: readonly Feature[],
  from: Partial<Readonly<RunState>> = {},
): (event: RunEvent) => string | undefined {
  const kinds = new Map(features.flatMap(({ events = [] }) => events.map((kind) => [kind.type, kind])));
  const running = new Map<string, string>();
  const learntWindows = new Map(Object.entries(from.learntWindows ?? {}));
  let { steps = 0, cost = 0 } = from;
  let window = 0;

  return (event) => {
    if ('cost' in event) cost += event.cost ?? 0;
    if ('data' in event) return aside(kinds.get(event.type)?.describe(event));
    switch (event.type) {
      case 'run.started':
        return `Run ${event.run} in ${event.folder}, with ${modelOf(event)}`;
      case 'run.resumed':
        return `Resumed${steps ? ` after step ${steps}` : ''}, with ${modelOf(event)}`;
      case 'run.forked':
        return `Forked here from run ${event.from}`;
      case 'child.started':
        return aside(`┌ ${event.label} (${event.child})`);
      case 'child.ended':
        return aside(`└ ${event.label}: ${standingOf(event, event.spend)}`);
      case 'notice':
        return aside(event.text);
      case 'message':
        return event.from === 'user' ? aside(`User: ${oneLine(event.text, 200)}`) : undefined;
      case 'command.started':
        return event.label && aside(`${event.label}: ${oneLine(event.command, 100)}`);
      case 'tool.started':
        running.set(event.ref, callLine(event.tool, event.input));
        return undefined;
      case 'tool.finished': {
        const call = running.get(event.ref);
        running.delete(event.ref);
        return event.status === 'ok' ? undefined : aside(`${call ? `${clip(call, 40)}: ` : ''}${gistOf(event.text)}`);
      }
      case 'model.changed':
        return aside(`The model is now ${event.model}.`);
      case 'model.failed':
        return aside(`${event.model}: ${event.failure.message}`);
      case 'model.asked':
        window = Math.min(event.window, learntWindows.get(event.model) ?? Infinity);
        return undefined;
      case 'model.limited':
        learntWindows.set(event.model, event.window);
        return aside(`${event.model} takes only ${grouped(event.window)} tokens.`);
      case 'context.compacted': {
        const what = event.summary
          ? `Summarised up to step ${event.summary.through}`
          : `Folded ${count(event.folds.length, 'result')}`;
        return aside(`${what}, from ${grouped(event.before)} to ${grouped(event.after)} tokens: ${event.why}.`);
      }
      case 'model.replied': {
        if (event.purpose !== 'step') return undefined;
        const fill = `${Math.round((100 * (event.usage.input + event.usage.output)) / window)}%`;
        const figures = [
          String(++steps).padStart(4),
          formatDuration(event.elapsed).padStart(6),
          `ctx ${fill.padStart(3)}`,
        ];
        if (event.cost !== undefined) figures.push(dollars(cost));
        const calls = callsOf(event.parts).map((call) => callLine(call.name, parseJson(call.arguments)));
        const what = calls.length > 2 ? `${calls.length} calls: ${calls.join(' | ')}` : calls.join(' | ');
        return [...figures, oneLine(what, 120) || 'answer'].join('  ');
      }
      default:
        return undefined;
    }
  };
}

const aside = (text: string | undefined): string | undefined => text && INDENT + text.replaceAll('\n', `\n${INDENT}`);

const modelOf = ({ model, settings: { baseUrl } }: RunEvent & { type: 'run.started' | 'run.resumed' }): string =>
  baseUrl ? `${model} at ${baseUrl}` : model;

/** How the run stood before its last `most` steps, found without reading what came earlier. */
export async function beforeLast(
  most: number,
  reader: RunReader,
  state: Readonly<RunState>,
): Promise<Pick<RunState, 'seq' | 'steps' | 'cost'>> {
  for (let span = 8 * most + 8; state.steps > most; span *= 2) {
    const asks: { seq: number; steps: number; cost: number }[] = [];
    const since = { steps: 0, cost: 0 };
    for await (const event of eventsAfter(reader, Math.max(0, state.seq - span))) {
      if (event.seq > state.seq) break;
      if (event.type === 'model.asked' && event.purpose === 'step') asks.push({ seq: event.seq - 1, ...since });
      if (event.type === 'model.replied' && event.purpose === 'step') since.steps++;
      if ('cost' in event) since.cost += event.cost ?? 0;
    }
    const first = asks.find(({ steps }) => since.steps - steps === most);
    if (first) return { seq: first.seq, steps: state.steps - most, cost: (state.cost ?? 0) - since.cost + first.cost };
    if (span >= state.seq) break;
  }
  return { seq: 0, steps: 0 };
}

/** The same as `timeline` for the events of a whole tree, as they come. A child's lines are indented, and begin with its name. */
export function liveTimeline(): (
  event: RunEvent,
  state: Readonly<RunState>,
  features: readonly Feature[],
) => string | undefined {
  const timelines = new Map<string, ReturnType<typeof timeline>>();
  let isTallying = false;
  return (event, state, features) => {
    isTallying ||= summarizesChildren(features, state);
    if (isTallying && (state.terms || event.type.startsWith('child.'))) return undefined;
    const lineFor = timelines.get(state.id) ?? timeline(features, state);
    timelines.set(state.id, lineFor);
    if (event.type === 'run.ended') timelines.delete(state.id);
    const line = lineFor(event);
    if (!state.terms || !line) return line;
    // Its parent has said that it starts, and what holds for them both.
    const isOpening =
      event.type === 'run.started' || event.type === 'run.resumed' || (event.type === 'notice' && !state.calls);
    const margin = `${INDENT}${'│ '.repeat(depthOf(state.id))}${clip(state.terms.label, 24)}  `;
    return isOpening ? undefined : line.replace(/^ */gm, () => margin);
  };
}
