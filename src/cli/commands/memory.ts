// Declares the `memory` commands.

import type { Command } from 'commander';
import { collectRepeated, withSettings } from '../flags.ts';
import { commandFactory, JSON_LINES_FLAG } from './shared.ts';

export function declareMemoryCommands(program: Command): void {
  const command = commandFactory(program);
  const actions = () => import('../actions/memory.ts');
  const SCOPE_FLAG = ['--scope <SCOPE>', 'project, user or team'] as const;
  const subcommand = commandFactory(command('memory', 'read and tend what runs remember', 'memory list'));
  const entrySubcommand: typeof subcommand = (...usage) =>
    subcommand(...usage).option('--shared-memory <FOLDER>', "the repository's folder for the team's memory");
  entrySubcommand(
    'list',
    "list this project's entries, yours, and those that await your consent",
    'memory list --scope user',
  )
    .option(...SCOPE_FLAG)
    .option(...JSON_LINES_FLAG)
    .action(async (flags) => (await actions()).listCommand(flags));
  entrySubcommand('search [words...]', 'search as a model would', 'memory search migrations --kind rule')
    .option(...SCOPE_FLAG)
    .option('--kind <KIND>', 'fact, preference, rule, method or dead-end')
    .option('--keyword <WORD>', 'that the entry must have; may be repeated', collectRepeated)
    .option('--since <DAY>', 'changed on or after it, as 2026-03-31')
    .option('--until <DAY>', 'changed on or before it')
    .option('--limit <N>', 'how many', '10')
    .option(...JSON_LINES_FLAG)
    .action(async (words, flags) => (await actions()).searchCommand(words, flags));
  entrySubcommand('show <path>', 'print an entry', 'memory show project/build/tests/port.md --history')
    .option('--history', 'and its earlier versions')
    .action(async (path, flags) => (await actions()).showCommand(path, flags));
  entrySubcommand(
    'edit <path>',
    'open an entry, or a new one, in your editor',
    'memory edit user/preferences.md',
  ).action(async (path, flags) => (await actions()).editCommand(path, flags));
  entrySubcommand(
    'forget <paths...>',
    'delete entries or proposals for good',
    'memory forget project/build/tests/port.md',
  ).action(async (paths, flags) => (await actions()).forgetCommand(paths, flags));
  entrySubcommand(
    'accept <paths...>',
    'let proposals into your own memory',
    'memory accept proposed/use-pnpm.md',
  ).action(async (paths, flags) => (await actions()).acceptCommand(paths, flags));
  subcommand('learn <run>', 'draw the lessons of a run, if that has not been done', 'memory learn last').action(
    async (run) => (await actions()).learnCommand(run),
  );
  withSettings(
    subcommand('index', 'bring the index up to date, and set up and make the embeddings', 'memory index'),
  ).action(async (flags) => (await actions()).indexCommand(flags));
  withSettings(subcommand('dream', 'have a model tidy memory, and show the diff', 'memory dream --dry-run'))
    .option(...SCOPE_FLAG)
    .option('--limit <N>', 'the most entries to ask about', '50')
    .option('--dry-run', 'change nothing')
    .option('--undo', 'take the last dream back')
    .action(async (flags) => (await actions()).dreamCommand(flags));
  subcommand('stats', 'how runs have used memory, and how they fared', 'memory stats')
    .option('--json', 'print them as JSON')
    .action(async (flags) => (await actions()).statsCommand(flags));
}
