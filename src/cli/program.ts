// Builds the tree of commands. `commands/` declares their names, flags and help, and `actions/` has the code that they
// run.
//
// Declaring all of them takes a tenth of a run's start, so the commands on runs do not load the others.
import type { Command } from 'commander';
import { version } from '../util/version.ts';
import { declareRunCommands } from './commands/runs.ts';
import { addSettingFlags } from './flags.ts';
import { CommandWithText } from './text-arguments.ts';

const EXAMPLES = `
Examples:
  longrein demo
  longrein run "fix the failing date tests" --verify "npm test"
  longrein resume last`;

const TEXT_HINT = 'If it is a task or a message, put it last, with -- before it.\n';

/** Declares every command, unless `commandName` names one of the commands on runs. */
export async function createProgram(commandName?: string): Promise<Command> {
  const program = new CommandWithText('longrein')
    .description('Drives a model through a job that nobody watches. RUN is an id, the start of one, or "last".')
    .version(version)
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(text + (/unknown option/.test(text) ? TEXT_HINT : '')) })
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
