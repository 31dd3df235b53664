// Builds the tree of commands. `commands/` declares their names, flags and help, and `actions/` has the code that they
// run.
//
// Declaring all of them takes a tenth of a run's start, so the commands on runs do not load the others.
import { Command } from 'commander';
import { version } from '../util/version.ts';
import { declareRunCommands } from './commands/runs.ts';
import { addSettingFlags } from './flags.ts';

const EXAMPLES = `
Examples:
  longrein demo
  longrein run "fix the failing date tests" --verify "npm test"
  longrein resume last`;

/** Declares every command, unless `commandName` names one of the commands on runs. */
export async function createProgram(commandName?: string): Promise<Command> {
  const program = new Command('longrein')
    .description('Drives a model through a job that nobody watches. RUN is an id, the start of one, or "last".')
    .version(version)
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.');
  declareRunCommands(program);
  const named = program.commands.find((command) => command.name() === commandName);
  if (!named) {
    const { declareOtherCommands } = await import('./commands/others.ts');
    declareOtherCommands(program);
  }
  addSettingFlags(named ?? program);
  return program;
}
