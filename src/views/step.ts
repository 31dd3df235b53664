// One step in full: the model's reply, and everything that it was told before the next.
import type { RunEvent } from '../core/events.ts';

export async function stepInFull(events: AsyncIterable<RunEvent>, wanted: number): Promise<string> {
  const inStep: RunEvent[] = [];
  let step = 0;
  for await (const event of events) {
    if (event.type === 'model.replied' && event.purpose === 'step') step++;
    if (step > wanted) break;
    if (step === wanted) inStep.push(event);
  }
  // The model gets its results before any message, whenever that was recorded.
  inStep.sort((a, b) => Number(a.type === 'message') - Number(b.type === 'message'));
  return inStep.flatMap(blocksOf).join('\n\n');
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
