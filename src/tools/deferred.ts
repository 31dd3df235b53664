// Finding and calling the tools that are left out of the request's tool list.
import * as z from 'zod';
import { defineFeature } from '../core/feature.ts';
import { listed } from '../core/text.ts';
import { defineTool, isDeferred, type Relay, specOf, type Tool } from '../core/tool.ts';
import { partsOf, wordsOf } from '../core/words.ts';

const MOST_FOUND = 5;

const toolSearch = defineTool({
  name: 'tool_search',
  description: 'Find further tools by name or purpose, with their arguments.',
  input: z.object({ query: z.string() }),
  example: { query: 'report that the task is blocked' },
  readOnly: true,
  timeout: 30,

  run({ query }, { host }) {
    const deferred = host.tools.filter(isDeferred);
    const matching = ranked(deferred, query).slice(0, MOST_FOUND);
    const found = matching.length || deferred.length > MOST_FOUND ? matching : deferred;
    if (!found.length)
      return `No tool matches. Try other words, or one of these names: ${listed(
        deferred.map(({ name }) => name),
        40,
      )}.`;
    const entries = found.map(
      (tool) =>
        `${tool.name}: ${tool.description}\n${JSON.stringify(specOf(tool).parameters)}\nExample: ${JSON.stringify(tool.example)}`,
    );
    return `${matching.length ? '' : 'No tool matches, and these are all there are. '}Call them with tool_call.\n\n${entries.join('\n\n')}`;
  },
});

const toolCall: Relay = {
  name: 'tool_call',
  description: 'Call a further tool.',
  input: z.object({ name: z.string(), arguments: z.looseObject({}).optional() }),
  example: { name: 'blocked', arguments: { reason: 'The task needs a database password that I do not have.' } },
  relay: true,
};

/** The first five letters stand for a word, so that "refunds" finds "refund". */
const stems = (text: string): Set<string> => new Set(wordsOf(partsOf(text)).map((word) => word.slice(0, 5)));

/** A word counts for more in a name than in a description, and the more the fewer tools have it. */
function ranked(tools: (Tool | Relay)[], query: string): (Tool | Relay)[] {
  const scored = tools.map((tool) => ({ tool, name: stems(tool.name), text: stems(tool.description), score: 0 }));
  for (const stem of stems(query)) {
    const having = scored.filter(({ name, text }) => name.has(stem) || text.has(stem));
    for (const each of having) each.score += (each.name.has(stem) ? 3 : 1) / having.length;
  }
  return scored
    .filter(({ score }) => score)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

export const deferredTools = defineFeature({ name: 'deferred-tools', tools: [toolSearch, toolCall] });
