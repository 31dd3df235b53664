// The tools `tool_search` and `tool_call`, which find and call the deferred tools: those left out of a request's tool
// list.

import * as z from 'zod';
import { findTool, MAX_SCHEMA_CHARS } from '../core/calls.ts';
import { defineFeature } from '../core/feature.ts';
import { MAX_EXCERPT_BYTES } from '../core/journal.ts';
import { mayUse } from '../core/roles.ts';
import { servicesOf } from '../core/services.ts';
import { defineTool, isDeferred, type Relay, specOf, type Tool } from '../core/tool.ts';
import { splitIdentifier, splitQuery } from '../util/fts-query.ts';
import { outputByteLimit } from '../util/output.ts';
import { clip, formatList, normalizeKey } from '../util/text.ts';

const MAX_RESULTS = 5;
const MAX_DESCRIPTION_CHARS = 2000;
/** A match is dropped if its score is below this fraction of the best score. */
const MIN_SCORE_RATIO = 0.3;

/**
 * A tool or a skill that a search can find. `about` is the text that is searched, and `text` the result that is shown.
 */
type SearchEntry = { name: string; about: string; text(): string };

const entryOf = (tool: Tool | Relay): SearchEntry => ({
  name: tool.name,
  about: tool.description,
  text: () =>
    [
      `${tool.name}: ${clip(tool.description, MAX_DESCRIPTION_CHARS)}`,
      clip(JSON.stringify(specOf(tool).parameters), MAX_SCHEMA_CHARS),
      ...(tool.example ? [`Example: ${JSON.stringify(tool.example)}`] : []),
    ].join('\n'),
});

const toolSearch = defineTool({
  name: 'tool_search',
  description: 'Find further tools and skills by name or purpose, with their arguments.',
  input: z.object({ query: z.string() }),
  example: { query: 'report that the task is blocked' },
  readOnly: true,
  timeout: 600,

  async run({ query }, { run, host }) {
    const deferred = servicesOf(host).catalog.tools.filter(isDeferred);
    // A deferred tool that is asked for by name is found without starting any MCP server.
    const named = findTool(query, deferred);
    if (named) return `Call it with tool_call.\n\n${entryOf(named).text()}`;

    const { tools, pointers, problems } = await servicesOf(host).catalog.discover();
    const all = [
      ...[...deferred, ...tools.filter(({ name }) => mayUse(run.terms, name))].map(entryOf),
      ...pointers.map(({ name, text }) => ({ name, about: text, text: () => text })),
    ];
    const found = rankEntries(all, query);
    const listNames = (entries: SearchEntry[], limit: number): string =>
      formatList(
        entries.map(({ name }) => name),
        limit,
      );
    if (!found.length)
      return [`Nothing matches. Try other words, or one of: ${listNames(all, 40)}.`, ...problems].join('\n');

    let room = outputByteLimit(run, MAX_EXCERPT_BYTES);
    const shown = found.slice(0, MAX_RESULTS).filter((entry, index) => {
      room -= entry.text().length;
      return index === 0 || room > 0;
    });
    const rest = found.slice(shown.length);
    return [
      ...(shown.some(({ name }) => !pointers.some((each) => each.name === name)) ? ['Call tools with tool_call.'] : []),
      ...shown.map(({ text }) => text()),
      ...(rest.length ? [`Search by name for more on: ${listNames(rest, 15)}.`] : []),
      ...problems,
    ].join('\n\n');
  },
});

const toolCall: Relay = {
  name: 'tool_call',
  description: 'Call a further tool.',
  input: z.object({ name: z.string(), arguments: z.looseObject({}).optional() }),
  example: { name: 'blocked', arguments: { reason: 'The task needs a database password that I do not have.' } },
  relay: true,
};

const STOP_WORDS = new Set('a an and for from in is it my of on or that the this to with'.split(' '));

/** The first five letters stand for a word, so that "refunding" finds "refund". */
const stems = (text: string): string[] =>
  (splitIdentifier(clip(text, MAX_DESCRIPTION_CHARS)).match(/\S+(?:\s+\S+){0,7}/g) ?? [])
    .flatMap(splitQuery)
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => word.replace(/(?<=...)s$/, '').slice(0, 5));

/**
 * The entries that match the query, best first. A word scores higher in a name, in a short text, and if few entries
 * have it. Matching more of the query's words counts most.
 */
function rankEntries(entries: SearchEntry[], query: string): SearchEntry[] {
  const exact = entries.filter(({ name }) => normalizeKey(name) === normalizeKey(query));
  if (exact.length) return exact;
  const scored = entries.map((entry) => ({
    entry,
    name: stems(entry.name),
    text: stems(entry.about),
    score: 0,
    hits: 0,
  }));
  for (const stem of new Set(stems(query))) {
    const countIn = (words: string[]): number =>
      words.filter((word) => (stem.length > 2 ? word.startsWith(stem) : word === stem)).length;
    const matching = scored.filter(({ name, text }) => countIn(name) || countIn(text));
    const rarity = Math.log(1 + entries.length / matching.length);
    for (const each of matching) {
      const inText = countIn(each.text) / (countIn(each.text) + 0.5 + each.text.length / 40);
      each.score += rarity * (inText + (countIn(each.name) ? 0.5 + 1 / each.name.length : 0));
      each.hits++;
    }
  }
  const totals = scored
    .map(({ entry, score, hits }) => ({ entry, total: score * Math.sqrt(hits) }))
    .sort((a, b) => b.total - a.total);
  return totals.filter(({ total }) => total > (totals[0]?.total ?? 0) * MIN_SCORE_RATIO).map(({ entry }) => entry);
}

export const deferredTools = defineFeature({ name: 'deferred-tools', tools: [toolSearch, toolCall] });
