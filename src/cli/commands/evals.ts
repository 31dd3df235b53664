// Declares the commands that measure and tune: `eval`, `evolve`, `profile`, `strategies` and `dataset`.

import { type Command, Option } from 'commander';
import { collectRepeated } from '../flags.ts';
import { CLUSTER_FLAG, commandFactory, withRunFlags } from './shared.ts';

export function declareEvalCommands(program: Command): void {
  const command = commandFactory(program);
  const evals = () => import('../actions/evals.ts');
  const profiles = () => import('../actions/profiles.ts');
  const withTrialFlags = (each: Command, repeats: string): Command =>
    withRunFlags(each)
      .option('--task <GLOB>', 'only the tasks with such a name; may be repeated', collectRepeated)
      .option('--repeats <N>', 'the trials of each task', repeats);

  const MIN_PASS_FLAG = ['--min-pass <PERCENT>', 'exit with 1 if fewer trials pass'] as const;
  const evalSubcommand = commandFactory(
    command('eval', 'measure on a suite of tasks, such as starter', 'eval starter --repeats 3'),
  );
  withTrialFlags(
    evalSubcommand(
      'run <suite>',
      'measure on a folder of tasks, or a file of SWE-bench or LongMemEval; "run" may be left out',
      'eval starter --task-steps 50 --max-cost 5',
      { isDefault: true },
    ),
    '1',
  )
    .option('--contestant <WHO>', 'what to measure, as in "eval compare"')
    .option(...MIN_PASS_FLAG)
    .option(...CLUSTER_FLAG)
    .option('--predictions <FILE>', "for a benchmark's predictions (default: predictions.jsonl)")
    .option('--repositories <URL>', "the URL or folder of SWE-bench's repositories (default: GitHub)")
    .action(async (suite, flags) => (await evals()).evalCommand(suite, [flags.contestant ?? []].flat(), flags));
  withTrialFlags(
    evalSubcommand(
      'compare <suite> <first> <others...>',
      'hold others against the first. Each is a profile, preset or strategy, no-PART, model:ID, agent:NAME, several of these joined by +, command:CMD, or solution',
      'eval compare starter default minimal no-memory --repeats 3',
    ),
    '1',
  )
    .option(...MIN_PASS_FLAG)
    .option(...CLUSTER_FLAG)
    .action(async (suite, first, others, flags) => (await evals()).evalCommand(suite, [first, ...others], flags));
  evalSubcommand(
    'add <run>',
    'make a task of a run whose check failed and then passed',
    'eval add last --name date-parsing',
  )
    .option('--suite <SUITE>', 'a name in the data folder, or a path with a slash', 'regressions')
    .option('--name <NAME>', "of the task (default: the run's first words)")
    .option('--setup <CMD>', 'makes the ignored files that the check needs, as "npm ci" does')
    .action(async (run, flags) => (await evals()).evalAddCommand(run, flags));

  withTrialFlags(
    command(
      'evolve <suite>',
      'let a model improve the --profile (default: evolved), where held-out tasks bear it out',
      'evolve starter --task-steps 40 --max-cost 50',
    ),
    '5',
  )
    .option('--rounds <N>', 'how often to propose', '1')
    .option('--candidates <N>', 'the proposals of a round', '4')
    .option('--proposer <PROVIDER/NAME>', 'the model that proposes (default: the one that is measured)')
    .action(async (suite, flags) => (await evals()).evolveCommand(suite, flags));

  const profile = commandFactory(command('profile', 'read and manage the profiles that evolve makes', 'profile list'));
  profile('list', 'list your profiles', 'profile list')
    .option('--json', 'print each as a JSON line')
    .action(async (flags) => (await profiles()).listCommand(flags));
  profile('show <name>', 'print a profile, with its versions and their evidence', 'profile show evolved@2').action(
    async (name) => (await profiles()).showCommand(name),
  );
  profile('rollback <name>', 'go back to the version before', 'profile rollback evolved --to 0')
    .option('--to <VERSION>', 'or to this one; 0 is the defaults')
    .action(async (name, flags) => (await profiles()).rollbackCommand(name, flags));
  profile(
    'approve <name> <id>',
    'allow the code that "profile show" has shown',
    'profile approve evolved 3fa91c07',
  ).action(async (name, id) => (await profiles()).approveCommand(name, id));
  profile(
    'ab [names...]',
    'split your checked runs between two profiles, or see how that stands',
    'profile ab default evolved',
  )
    .option('--stop', 'split no more runs')
    .option('--json', 'print the standing as JSON')
    .action(async (names, flags) => (await profiles()).abTestCommand(names, flags));

  command('strategies', 'list the strategies, and the record that --strategy auto goes by', 'strategies')
    .option('--json', 'print the record as JSON lines')
    .action(async (flags) => (await profiles()).strategiesCommand(flags));

  command(
    'dataset [runs...]',
    "print checked runs as training data; by default, this folder's",
    'dataset --all > train.jsonl',
  )
    .addOption(
      new Option('--format <FORMAT>', 'successes, or pairs with failures')
        .choices(['chat', 'preference'])
        .default('chat'),
    )
    .option('--all', 'of every folder')
    .action(async (runs, flags) => (await import('../actions/dataset.ts')).datasetCommand(runs, flags));
}
