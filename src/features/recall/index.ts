// The `recall` tool, which gets back anything that the run has seen, and reminders from summaries no longer in the
// context.
import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineFeature } from '../../core/feature.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { splitQuery } from '../../util/fts-query.ts';
import { findPageNumber, formatHeading, readPage } from './pages.ts';
import { listItems, search, searchWithOutputs } from './search.ts';
import { withSearchIndex } from './search-index.ts';

const MAX_HITS = 8;
const MAX_REMINDERS = 5;

const recallTool = defineTool({
  name: 'recall',
  description:
    'Get back anything from earlier in this run, folded or clipped output too: by ref, in pages, ' +
    'or by the words of query, narrowed by step, tool or file.',
  input: z.object({
    query: z.string().optional(),
    ref: z.string().optional(),
    page: z.int().positive().optional(),
    step: z.int().optional(),
    tool: z.string().optional(),
    file: z.string().optional(),
  }),
  example: { query: 'connection refused', tool: 'bash' },
  readOnly: true,
  timeout: 120,

  run: ({ query, ref: givenRef, page = 1, ...filter }, { host, signal }) =>
    withSearchIndex(host, async (database) => {
      const { outputs } = host;
      const ref = normalizeRef(givenRef);
      if (query) {
        const hits = await searchWithOutputs(database, outputs, query, { ...filter, ref }, signal);
        if (!hits.length) return 'Nothing that this run has seen matches. Try other words, or fewer filters.';
        return hits
          .slice(0, MAX_HITS)
          .map(
            (hit) => `[${formatHeading(hit)}; page ${findPageNumber(database, outputs, hit)}]\n${hit.lines.join('\n')}`,
          )
          .join('\n');
      }
      if (ref) return readPage(database, outputs, ref, page);
      const items = listItems(database, filter);
      if (!items.length) return failed('Give a query, a ref, or a step, tool or file that this run has had.');
      return items.map(formatHeading).join('\n');
    }),
});

/** A bare number is taken for the ref of a call, and a blank ref for none. */
function normalizeRef(given = ''): string | undefined {
  const ref = given.trim().toLowerCase();
  if (!ref) return undefined;
  return /^\d+$/.test(ref) ? `c${ref}` : ref;
}

interface RecallState {
  /** The piece of work that the model has turned to since the last request. */
  focus?: string;
  hasSummaries?: boolean;
}

export const recall = defineFeature<RecallState>({
  name: 'recall',
  tools: [recallTool],
  initial: {},

  reduce(own, event) {
    if (event.type === 'focus') own.focus = event.text;
    if (event.type === 'model.asked' && event.purpose === 'step') own.focus = undefined;
    if (event.type === 'context.compacted' && event.summary) own.hasSummaries = true;
    return own;
  },

  async beforeModel({ own, run, host }) {
    if (!own.focus || !own.hasSummaries) return {};
    const keywords = splitQuery(own.focus).filter((word) => word.length > 3 || /\P{ASCII}/u.test(word));
    const hits = await withSearchIndex(host, (database) =>
      search(database, host.outputs, keywords.join(' '), { tool: 'summary' }),
    );
    const contextText = run.context.map((entry) => (entry.kind === 'message' ? entry.text : '')).join('\n');
    const isInContext = (line: string): boolean => contextText.includes(line.replaceAll('…', ''));
    const reminders = hits.flatMap(({ ref, lines }) =>
      lines.filter((line) => !isInContext(line)).map((line) => `${line} (${ref})`),
    );
    const text = `Earlier summaries that may bear on this item:\n${reminders.slice(0, MAX_REMINDERS).join('\n')}`;
    return { events: reminders.length ? [message('recall', text)] : [] };
  },
});
