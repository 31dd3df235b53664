// The commands. Declaring them all takes a tenth of a run's start, so only what the words can reach is declared.
import { Command } from 'commander';
import { version } from '../util/version.ts';
import { declareRuns } from './commands/runs.ts';
import { addSettings } from './flags.ts';

/** These know the cluster's runs too, if one is set up. */
const READING = 'resume attach ui runs show steer cancel approve deny replay export diff rollback fork dataset'.split(
  ' ',
);

const EXAMPLES = `
Examples:
  longrein demo
  longrein run "fix the failing date tests" --verify "npm test"
  longrein resume last`;

async function joinCluster(program: Command, action: Command): Promise<void> {
  const cluster = () => import('./cluster.ts');
  if (action.opts().cluster) await (await cluster()).reachCluster();
  else if (action.parent === program && READING.includes(action.name())) await (await cluster()).includeCluster();
}

/** With no `first` word, or one that names no command on runs, it is the whole. */
export async function programFor(first?: string): Promise<Command> {
  const program = new Command('longrein')
    .description('Drives a model through a job that nobody watches. RUN is an id, the start of one, or "last".')
    .version(version)
    .addHelpText('after', EXAMPLES)
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.');
  program.hook('preAction', joinCluster);
  declareRuns(program);
  const named = program.commands.find((command) => command.name() === first);
  if (!named) (await import('./commands/others.ts')).declareOthers(program);
  addSettings(named ?? program);
  return program;
}
