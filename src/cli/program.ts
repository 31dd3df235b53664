// The commands. Declaring them all takes a tenth of a run's start, so only what the words can reach is declared.
import { Command } from 'commander';
import { version } from '../util/version.ts';
import { declareRuns } from './commands/runs.ts';
import { addSettings } from './flags.ts';

const EXAMPLES = `
Examples:
  longrein demo
  longrein run "fix the failing date tests" --verify "npm test"
  longrein resume last`;

/** With no `first` word, or one that names no command on runs, it is the whole. */
export async function programFor(first?: string): Promise<Command> {
  const program = new Command('longrein')
    .description('Drives a model through a job that nobody watches. RUN is an id, the start of one, or "last".')
    .version(version)
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.');
  declareRuns(program);
  const named = program.commands.find((command) => command.name() === first);
  if (!named) (await import('./commands/others.ts')).declareOthers(program);
  addSettings(named ?? program);
  return program;
}
