// Gives the model back whatever the run has seen, and reminds it of what old summaries say about the work it turns to.
import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineFeature } from '../../core/feature.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { wordsOf } from '../../util/fts-query.ts';
import { withArchive } from './archive.ts';
import { heading, listItems, page, pageOf, search, searchWithOutputs } from './look-up.ts';

const MOST_HITS = 8;
const MOST_REMINDERS = 5;

const tool = defineTool({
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

  run: ({ query, ref, page: number = 1, ...filter }, { host, signal }) =>
    withArchive(host, async (archive) => {
      const item = ref?.trim().toLowerCase().replace(/^\d+$/, 'c$&') || undefined;
      if (query) {
        const hits = await searchWithOutputs(archive, host.outputs, query, { ...filter, ref: item }, signal);
        const found = hits
          .slice(0, MOST_HITS)
          .map((hit) => `[${heading(hit)}; page ${pageOf(archive, host.outputs, hit)}]\n${hit.lines.join('\n')}`);
        return found.join('\n') || 'Nothing that this run has seen matches. Try other words, or fewer filters.';
      }
      if (item) return page(archive, host.outputs, item, number);
      const items = listItems(archive, filter);
      return items.length
        ? items.map(heading).join('\n')
        : failed('Give a query, a ref, or a step, tool or file that this run has had.');
    }),
});

export const recall = defineFeature<{ focus?: string; hasSummaries?: boolean }>({
  name: 'recall',
  tools: [tool],
  initial: {},

  reduce(own, event) {
    if (event.type === 'focus') own.focus = event.text;
    if (event.type === 'model.asked' && event.purpose === 'step') own.focus = undefined;
    if (event.type === 'context.compacted' && event.summary) own.hasSummaries = true;
    return own;
  },

  async beforeModel({ own, run, host }) {
    if (!own.focus || !own.hasSummaries) return {};
    const telling = wordsOf(own.focus)
      .filter((word) => word.length > 3 || /\P{ASCII}/u.test(word))
      .join(' ');
    const hits = await withArchive(host, (archive) => search(archive, host.outputs, telling, { tool: 'summary' }));
    const inView = run.context.map((entry) => (entry.kind === 'message' ? entry.text : '')).join('\n');
    const lines = hits.flatMap(({ ref, lines }) =>
      lines.filter((line) => !inView.includes(line.replaceAll('…', ''))).map((line) => `${line} (${ref})`),
    );
    const text = `Earlier summaries that may bear on this item:\n${lines.slice(0, MOST_REMINDERS).join('\n')}`;
    return { events: lines.length ? [message('recall', text)] : [] };
  },
});
