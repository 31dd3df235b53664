// Groups events into steps, and formats one in full: the model's reply, and all that it received before the next.
import type { RunEvent } from '../core/events.ts';

export const isStep = (event: RunEvent): event is RunEvent & { type: 'model.replied' } =>
  event.type === 'model.replied' && event.purpose === 'step';

/** A step is a reply of the model, or a turn of another agent. */
export const startsStep = (event: RunEvent): boolean => isStep(event) || event.type === 'step.started';

/** Yields the events of each step. If the first event is a reply, that reply's step comes first, otherwise step 0. */
export async function* groupBySteps(events: AsyncIterable<RunEvent>): AsyncGenerator<RunEvent[]> {
  let step: RunEvent[] = [];
  for await (const event of events) {
    if (startsStep(event) && step.length) {
      yield step;
      step = [];
    }
    step.push(event);
  }
  if (step.length) yield step;
}

/** Messages come last, since the model receives its tool results before any message, whichever was recorded first. */
export const formatStep = (events: RunEvent[]): string =>
  events
    .toSorted((a, b) => Number(a.type === 'message') - Number(b.type === 'message'))
    .flatMap(formatEvent)
    .join('\n\n');

export async function readStepText(events: AsyncIterable<RunEvent>, stepNumber: number): Promise<string> {
  let number = 0;
  for await (const step of groupBySteps(events)) if (number++ === stepNumber) return formatStep(step);
  return '';
}

function formatEvent(event: RunEvent): string[] {
  switch (event.type) {
    case 'run.started':
      return [`[system]\n${event.system}`, `[user]\n${event.task}`];
    case 'message':
      return [`[${event.from}]\n${event.text}`];
    case 'model.replied':
    case 'step.reported':
      return event.parts.flatMap((part) => {
        if (part.type === 'call') return [`[call ${part.name}]\n${part.arguments}`];
        return part.text ? [`[${part.type === 'text' ? 'model' : 'reasoning'}]\n${part.text}`] : [];
      });
    case 'context.compacted':
      return event.summary ? [`[summary]\n${event.summary.milestones.join('\n\n')}`] : [];
    case 'tool.finished':
      return [`[result ${event.ref}: ${event.status}]\n${event.text}`];
    default:
      return [];
  }
}
