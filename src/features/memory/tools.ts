// The two tools of long-term memory.
import * as z from 'zod';
import type { HookContext } from '../../core/feature.ts';
import { defineTool, failed, type Tool } from '../../core/tool.ts';
import { KINDS, SCOPES } from '../../memory/entry.ts';
import type { Memory } from '../../memory/memory.ts';
import { LONGEST_ENTRY, save } from '../../memory/save.ts';
import { FRAME, heading, SAVED, tame } from './prompts.ts';
import { type MemoryState, saved } from './state.ts';

const RESULTS = 6;
const MOST_SAVES = 100;

const scope = z.enum(SCOPES).optional();
const SEARCH = z.object({
  query: z.string().optional(),
  path: z.string().optional(),
  scope,
  kind: z.string().optional(),
  keywords: z.array(z.string()).optional(),
  since: z.string().optional(),
  until: z.string().optional(),
});
const NOTE = z.object({
  title: z.string().trim().min(1).max(200),
  content: z.string().trim().min(1).max(LONGEST_ENTRY),
  keywords: z.array(z.string().max(60)).max(20).optional(),
  kind: z.enum(KINDS).optional(),
  scope,
  topic: z.string().optional(),
  replaces: z.string().optional(),
});

export function memoryTools(open: (context: HookContext<MemoryState, object>) => Memory): Tool[] {
  const searching = defineTool({
    name: 'memory_search',
    description: 'Search what earlier runs and the user have noted, or open the entry at path. Dates are YYYY-MM-DD.',
    input: SEARCH,
    example: { query: 'migrations hang' },
    deferred: true,
    readOnly: true,
    timeout: 300,

    async run({ path, kind, ...filter }, context: HookContext<MemoryState, object>) {
      if (path?.startsWith('proposed/')) return failed('A proposal cannot be read until the user has agreed to it.');
      if (path) {
        const entry = await open(context).read(path);
        return tame(
          `${FRAME}\n\n${heading(entry)}${entry.retired ? `\nRetired: ${entry.retired}` : ''}\n${entry.body}`,
        );
      }
      const { hits, note } = await open(context).search({
        ...filter,
        kinds: kind ? [kind.toLowerCase()] : undefined,
        limit: RESULTS,
      });
      const found = hits.length
        ? [FRAME, ...hits.map((hit) => `${heading(hit)}\n${hit.passage}`)]
        : ['Nothing in memory matches.'];
      return tame([...found, ...(note ? [note] : [])].join('\n\n'));
    },
  });

  const saving = defineTool({
    name: 'memory_save',
    description:
      "Note something for later runs in this project. Put the gist in title. To correct an entry, give its path as replaces. The scope user is for all projects, and needs the user's consent.",
    input: NOTE,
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
      if (own.saved.length >= MOST_SAVES)
        return failed(`A run may save ${MOST_SAVES} entries. Keep the rest for your answer.`);
      const isTeams = (note.replaces ?? `${note.scope}/`).startsWith('team/');
      if (isTeams && settings.permission !== 'auto' && settings.permission !== 'full')
        return failed(
          "The team's memory is in the workspace, which this run may not write freely. Use the scope project.",
        );
      const result = await save(open(context), { ...note, source: run.id });
      return { text: SAVED[result.how](result.path), events: result.how === 'known' ? [] : [saved(result)] };
    },
  });

  return [searching, saving];
}
