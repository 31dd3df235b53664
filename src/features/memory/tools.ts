// The tools `memory_search` and `memory_save`.
import * as z from 'zod';
import type { HookContext } from '../../core/feature.ts';
import { defineTool, failed, type Tool } from '../../core/tool.ts';
import { ENTRY_KINDS, MEMORY_SCOPES } from '../../memory/entry.ts';
import type { Memory } from '../../memory/memory.ts';
import { MAX_ENTRY_CHARS, saveEntry } from '../../memory/save.ts';
import { escapeClosingTag, formatHeading, NOTES_PREAMBLE, SAVE_REPLIES } from './prompts.ts';
import { type MemoryState, saved } from './state.ts';

const MAX_RESULTS = 6;
const MAX_SAVES = 100;

const scope = z.enum(MEMORY_SCOPES).optional();
const searchInput = z.object({
  query: z.string().optional(),
  path: z.string().optional(),
  scope,
  kind: z.string().optional(),
  keywords: z.array(z.string()).optional(),
  since: z.string().optional(),
  until: z.string().optional(),
});
const saveInput = z.object({
  title: z.string().trim().min(1).max(200),
  content: z.string().trim().min(1).max(MAX_ENTRY_CHARS),
  keywords: z.array(z.string().max(60)).max(20).optional(),
  kind: z.enum(ENTRY_KINDS).optional(),
  scope,
  topic: z.string().optional(),
  replaces: z.string().optional(),
});

export function createMemoryTools(open: (context: HookContext<MemoryState, object>) => Memory): Tool[] {
  const searchTool = defineTool({
    name: 'memory_search',
    description: 'Search what earlier runs and the user have noted, or open the entry at path. Dates are YYYY-MM-DD.',
    input: searchInput,
    example: { query: 'migrations hang' },
    deferred: true,
    readOnly: true,
    timeout: 300,

    async run({ path, kind, ...filter }, context: HookContext<MemoryState, object>) {
      if (path?.startsWith('proposed/')) return failed('A proposal cannot be read until the user has agreed to it.');
      if (path) {
        const entry = await open(context).read(path);
        const retired = entry.retired ? `\nRetired: ${entry.retired}` : '';
        return escapeClosingTag(`${NOTES_PREAMBLE}\n\n${formatHeading(entry)}${retired}\n${entry.body}`);
      }
      const { hits, note } = await open(context).search({
        ...filter,
        kinds: kind ? [kind.toLowerCase()] : undefined,
        limit: MAX_RESULTS,
      });
      const sections = hits.length
        ? [NOTES_PREAMBLE, ...hits.map((hit) => `${formatHeading(hit)}\n${hit.passage}`)]
        : ['Nothing in memory matches.'];
      if (note) sections.push(note);
      return escapeClosingTag(sections.join('\n\n'));
    },
  });

  const saveTool = defineTool({
    name: 'memory_save',
    description:
      "Note something for later runs in this project. Put the gist in title. To correct an entry, give its path as replaces. The scope user is for all projects, and needs the user's consent.",
    input: saveInput,
    example: {
      title: 'Run make db before the tests',
      content: 'Without it they fail with "no such table".',
      kind: 'rule',
      topic: 'build/tests',
    },
    deferred: true,
    readOnly: false,
    target: 'run',
    timeout: 300,

    async run(note, context: HookContext<MemoryState, { permission?: unknown }>) {
      const { own, run, settings } = context;
      if (own.saved.length >= MAX_SAVES)
        return failed(`A run may save ${MAX_SAVES} entries. Keep the rest for your answer.`);
      const isTeamScope = (note.replaces ?? `${note.scope}/`).startsWith('team/');
      if (isTeamScope && settings.permission !== 'auto' && settings.permission !== 'full')
        return failed(
          "The team's memory is in the workspace, which this run may not write freely. Use the scope project.",
        );
      const result = await saveEntry(open(context), { ...note, source: run.id });
      return { text: SAVE_REPLIES[result.how](result.path), events: result.how === 'known' ? [] : [saved(result)] };
    },
  });

  return [searchTool, saveTool];
}
