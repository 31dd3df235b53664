// The commands for long-term memory.
import type { Command } from 'commander';
import { withSettings } from '../flags.ts';
import { JSON_LINES, repeated, under } from './shared.ts';

export function declareMemory(program: Command): void {
  const command = under(program);
  const memories = () => import('../memory.ts');
  const SCOPE = ['--scope <SCOPE>', 'project, user or team'] as const;
  const ofMemory = under(command('memory', 'read and tend what runs remember', 'memory list'));
  const memory: typeof ofMemory = (...usage) =>
    ofMemory(...usage).option('--shared-memory <FOLDER>', "the repository's folder for the team's memory");
  memory('list', "list this project's entries, yours, and those that await your consent", 'memory list --scope user')
    .option(...SCOPE)
    .option(...JSON_LINES)
    .action(async (flags) => (await memories()).list(flags));
  memory('search [words...]', 'search as a model would', 'memory search migrations --kind rule')
    .option(...SCOPE)
    .option('--kind <KIND>', 'fact, preference, rule, method or dead-end')
    .option('--keyword <WORD>', 'that the entry must have; may be repeated', repeated)
    .option('--since <DAY>', 'changed on or after it, as 2026-03-31')
    .option('--until <DAY>', 'changed on or before it')
    .option('--limit <N>', 'how many', '10')
    .option(...JSON_LINES)
    .action(async (words, flags) => (await memories()).search(words, flags));
  memory('show <path>', 'print an entry', 'memory show project/build/tests/port.md --history')
    .option('--history', 'and its earlier versions')
    .action(async (path, flags) => (await memories()).show(path, flags));
  memory('edit <path>', 'open an entry, or a new one, in your editor', 'memory edit user/preferences.md').action(
    async (path, flags) => (await memories()).edit(path, flags),
  );
  memory(
    'forget <paths...>',
    'delete entries or proposals for good',
    'memory forget project/build/tests/port.md',
  ).action(async (paths, flags) => (await memories()).forget(paths, flags));
  memory('accept <paths...>', 'let proposals into your own memory', 'memory accept proposed/use-pnpm.md').action(
    async (paths, flags) => (await memories()).acceptProposals(paths, flags),
  );
  ofMemory('learn <run>', 'draw the lessons of a run, if that has not been done', 'memory learn last').action(
    async (run) => (await memories()).learn(run),
  );
  withSettings(
    ofMemory('index', 'bring the index up to date, and set up and make the embeddings', 'memory index'),
  ).action(async (flags) => (await memories()).index(flags));
  withSettings(ofMemory('dream', 'have a model tidy memory, and show the diff', 'memory dream --dry-run'))
    .option(...SCOPE)
    .option('--limit <N>', 'the most entries to ask about', '50')
    .option('--dry-run', 'change nothing')
    .option('--undo', 'take the last dream back')
    .action(async (flags) => (await memories()).dreamCommand(flags));
  ofMemory('stats', 'how runs have used memory, and how they fared', 'memory stats')
    .option('--json', 'print them as JSON')
    .action(async (flags) => (await memories()).stats(flags));
}
