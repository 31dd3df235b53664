// Searches all that a run's steps hold, including the parts of outputs that the model was not shown.

import { setImmediate } from 'node:timers/promises';
import type { RunEvent } from '../core/events.ts';
import { eventsAfter, type Outputs } from '../core/journal.ts';
import type { StoredRun } from '../runs/runs.ts';
import { findMatchingLine, type SearchMatch } from '../views/search.ts';
import { formatStep, groupBySteps } from '../views/step.ts';
import { createTimeline } from '../views/timeline.ts';
import { readOutputPage } from './outputs.ts';

/** Only the commands with a label are shown on the page. */
const outputRefsOf = (events: RunEvent[]): string[] =>
  events.flatMap((event) =>
    event.type === 'tool.started' || (event.type === 'command.started' && event.label) ? event.ref : [],
  );

async function searchOutputs(outputs: Outputs, refs: string[], query: string): Promise<string | undefined> {
  for (const ref of refs) {
    // A page may end in the middle of a very long line, and so of a match.
    let overlap = '';
    for (let from = 0; ; await setImmediate()) {
      const { text, to, size } = readOutputPage(outputs, ref, from);
      const line = findMatchingLine(overlap + text, query);
      if (line) return line;
      if (to >= size) break;
      overlap = text.slice(-query.length);
      from = to;
    }
  }
  return undefined;
}

export async function searchRun(
  { reader, features }: StoredRun,
  query: string,
  signal: AbortSignal,
): Promise<SearchMatch[]> {
  await reader.fetch?.();
  const formatEvent = createTimeline(features);
  const matches: SearchMatch[] = [];
  let step = 0;
  for await (const events of groupBySteps(eventsAfter(reader, 0))) {
    // The page's polls are answered meanwhile, and a search that the user has typed past ends.
    await setImmediate(undefined, { signal });
    const notes = events.map((event) => {
      if (event.type === 'run.ended') return event.reason;
      return event.type === 'model.replied' ? '' : formatEvent(event);
    });
    const line =
      findMatchingLine([formatStep(events), ...notes].join('\n'), query) ??
      (await searchOutputs(reader.outputs, outputRefsOf(events), query));
    if (line) matches.push({ step, line });
    step++;
  }
  return matches;
}
