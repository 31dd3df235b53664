// One step in full: the model's reply, and everything that it was told before the next.
import type { RunEvent } from '../core/events.ts';

export const isStep = (event: RunEvent): event is RunEvent & { type: 'model.replied' } =>
  event.type === 'model.replied' && event.purpose === 'step';

/** The events of each step, from step 0, or from the step whose reply is the first event. */
export async function* stepsIn(events: AsyncIterable<RunEvent>): AsyncGenerator<RunEvent[]> {
  let step: RunEvent[] = [];
  for await (const event of events) {
    if (isStep(event) && step.length) {
      yield step;
      step = [];
    }
    step.push(event);
  }
  if (step.length) yield step;
}

/** The model gets its results before any message, whenever that was recorded. */
export const textOfStep = (events: RunEvent[]): string =>
  events
    .toSorted((a, b) => Number(a.type === 'message') - Number(b.type === 'message'))
    .flatMap(blocksOf)
    .join('\n\n');

export async function stepInFull(events: AsyncIterable<RunEvent>, wanted: number): Promise<string> {
  let number = 0;
  for await (const step of stepsIn(events)) if (number++ === wanted) return textOfStep(step);
  return '';
}

function blocksOf(event: RunEvent): string[] {
  switch (event.type) {
    case 'run.started':
      return [`[system]\n${event.system}`, `[user]\n${event.task}`];
    case 'message':
      return [`[${event.from}]\n${event.text}`];
    case 'model.replied':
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
