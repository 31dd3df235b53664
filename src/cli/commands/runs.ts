// Declares the commands that start runs, control them and inspect them.
//
// The actions of `run` and `resume` are imported at once. The others load on first use, which keeps them out of a run's
// start.
import { type Command, Option } from 'commander';
import { resumeCommand, runCommand } from '../actions/run.ts';
import { collectRepeated, withSettings } from '../flags.ts';
import { NOTIFY_CRASH_COMMAND, notifyCrashCommand } from '../foreground/crash-notice.ts';
import { CLUSTER_FLAG, commandFactory, withRunFlags } from './shared.ts';

export function declareRunCommands(program: Command): void {
  const command = commandFactory(program);
  const drivingCommand: typeof command = (...usage) => withRunFlags(command(...usage));
  const inspect = () => import('../actions/inspect.ts');
  const control = () => import('../actions/control.ts');
  const frontEnds = () => import('../actions/front-ends.ts');

  withSettings(
    command('chat [run]', 'work together in the terminal; this is what "longrein" alone does', 'chat last'),
  ).action(async (run, flags) => (await frontEnds()).chatCommand(run, flags));

  drivingCommand(
    'run <task>',
    'do a task in this folder; a task of - is read from stdin',
    'run "fix the failing date tests" --verify "npm test"',
  )
    .option(...CLUSTER_FLAG)
    .action(runCommand);

  const queue = () => import('../actions/queue.ts');
  const queueSubcommand = commandFactory(
    command('queue', 'do a list of tasks, each on a branch of its own', 'queue tasks.md --verify "npm test"'),
  );
  withRunFlags(
    queueSubcommand(
      'run <file>',
      'do the tasks of a list in Markdown, YAML or JSON; - reads stdin, and "run" may be left out',
      'queue tasks.md --verify "npm test" --detach',
      { isDefault: true },
    ),
  )
    .option(...CLUSTER_FLAG)
    .option('--dry-run', 'only check the list, and print its tasks')
    .action(async (file, flags) => (await queue()).queueCommand(file, flags));
  queueSubcommand(
    'add <run> <task>',
    'add a task to a queue; - reads a list from stdin',
    'queue add last "fix the typos"',
  )
    .option('--name <NAME>', "the task's name, which its branch gets")
    .option('--after <TASK>', "start from that task's branch; may be repeated", collectRepeated)
    .option('--verify <CMD>', "a check in place of the queue's")
    .option('--model <PROVIDER/NAME>', "a model in place of the queue's")
    .action(async (run, task, flags) => (await queue()).queueAddCommand(run, task, flags));

  drivingCommand(
    'project <goal>',
    'build something large, one checked feature at a time',
    'project "a recipe site with search" --review',
  )
    .option(...CLUSTER_FLAG)
    .action(async (goal, flags) => (await import('../actions/project.ts')).projectCommand(goal, flags));

  drivingCommand('graph <file>', 'run a graph of actions and commands', 'graph research.yaml --dry-run')
    .option(...CLUSTER_FLAG)
    .option('--dry-run', 'only check it, and print the plan')
    .action(async (file, flags) => (await import('../actions/graph.ts')).graphCommand(file, flags));

  drivingCommand(
    'resume <run> [message]',
    'go on with a run; a message reopens a finished one, and "TASK: MESSAGE" sends a queue\'s task back',
    'resume last --max-steps 400',
  )
    .option('--reset <setting...>', 'take recorded settings back to their defaults')
    .action(resumeCommand);

  drivingCommand(
    'fork <run> [message]',
    "go on from a step's files and context, in a new folder",
    'fork last --at 12 --into ../other "try a queue"',
  )
    .requiredOption('--at <STEP>', 'the last step to keep')
    .requiredOption('--into <DIR>', 'a new or empty folder')
    .option('--result <TEXT>', "in place of the result of that step's call; - reads stdin")
    .option('--call <REF>', 'which call, if the step has several')
    .option('--reset <setting...>', 'take recorded settings back to their defaults')
    .action(async (run, message, flags) => (await import('../actions/fork.ts')).forkCommand(run, message, flags));

  withSettings(
    command(
      'merge <run>',
      "land a queue's or a run's finished branches, each checked on the merged result",
      'merge last --fix',
    ),
  )
    .option('--fix', 'give what conflicts or fails to a model')
    .option('--pr', 'push the branches and open pull requests through gh, and merge nothing')
    .option('--json', 'print the events as JSON lines, and then the report')
    .action(async (run, flags) => (await import('../actions/merge.ts')).mergeCommand(run, flags));

  command('attach <run>', 'follow a run, and in a terminal steer it', 'attach last')
    .option('--json', 'print the events as JSON lines')
    .action(async (run, flags) => (await frontEnds()).attachCommand(run, flags));

  program.command(`${NOTIFY_CRASH_COMMAND} <run>`, { hidden: true }).action(notifyCrashCommand);

  command('ui', 'serve the inspector to your browser', 'ui --port 4800')
    .option('--port <N>', 'on 127.0.0.1; 0 takes a free one', '0')
    .action(async (flags) => (await frontEnds()).uiCommand(flags));

  command('runs', "list this folder's runs, newest first", 'runs --all')
    .option('--all', 'of every folder')
    .option('--limit <N>', 'how many', '20')
    .option('--json', 'print each report as a JSON line')
    .action(async (flags) => (await inspect()).runsCommand(flags));

  command('show <run>', 'show what a run did, and its report', 'show last --step 3')
    .option('--step <N>', 'show one step in full')
    .option('--limit <N>', 'how many of the last steps to list', '1000')
    .option('--json', 'print the report as JSON')
    .option('--audit', 'list every action with its tier, the rule that decided, and who approved')
    .option('--events', 'print the events as JSON lines')
    .action(async (run, flags) => (await inspect()).showCommand(run, flags));

  command(
    'steer <run> <message>',
    'send a message that the model gets at its next step',
    'steer last "leave the API as it is"',
  ).action(async (run, message) => (await control()).steerCommand(run, message));

  command('allow <run> <hosts...>', 'let a run reach more hosts, also while it works', 'allow last npm').action(
    async (run, hosts) => (await control()).allowCommand(run, hosts),
  );

  command('cancel <run>', 'stop a run and all its processes; it can be resumed', 'cancel last').action(async (run) =>
    (await control()).cancelCommand(run),
  );

  command(
    'approve <run>',
    'approve the call, or the changes to tests, that a run has paused for',
    'approve last --always',
  )
    .option('--always', 'and never ask about it again in this project')
    .action(async (run, { always }) => (await control()).answerCommand(run, { isAllowed: true, isAlways: always }));

  command(
    'deny <run> [reason]',
    'deny the call, or the changes to tests, that a run has paused for',
    'deny last "use the test database"',
  ).action(async (run, reason) => (await control()).answerCommand(run, { isAllowed: false, reason }));

  command('replay <run>', 'play a run back, with no model and no effects', 'replay last --to 12')
    .option('--to <STEP>', 'stop after this step')
    .option('--step', 'wait for Enter after each step')
    .option('--check', 'build every request again, and report the first that differs from what was sent')
    .action(async (run, flags) => (await import('../actions/replay.ts')).replayCommand(run, flags));

  command(
    'export <run>',
    'print a run, with those below it, for other programs or people',
    'export last --format html > run.html',
  )
    .addOption(
      new Option('--format <FORMAT>', 'what to write').choices(['atif', 'jsonl', 'html', 'markdown']).default('jsonl'),
    )
    .action(async (run, flags) => (await import('../actions/export.ts')).exportCommand(run, flags));

  command('diff <run> [paths...]', 'print what a run changed, as a patch', 'diff last --from 3 --to 4')
    .option('--from <STEP>', 'since the end of this step (default: the start)')
    .option('--to <STEP>', 'up to the end of this step (default: the last)')
    .option('--stat', 'only how many lines each file gained and lost')
    .action(async (run, paths, flags) => (await import('../actions/undo.ts')).diffCommand(run, paths, flags));

  command('rollback <run> [paths...]', 'put the files that a run changed back as they were', 'rollback last --to 0')
    .option('--to <STEP>', 'at the end of this step; 0 is before the run')
    .option('--undo', 'before the last rollback')
    .option('--force', "also where that loses someone else's later edits of a file")
    .option('--dry-run', 'only say what it would do')
    .action(async (run, paths, flags) => (await import('../actions/undo.ts')).rollbackCommand(run, paths, flags));

  command('gc', 'delete finished runs, with their snapshots, by age and quota', 'gc --older-than 7d --dry-run')
    .option('--older-than <TIME>', 'those that ended this long ago', '30d')
    .option('--quota <SIZE>', 'and then the oldest, until the data takes no more', '10GB')
    .option('--dry-run', 'only list them')
    .action(async (flags) => (await import('../actions/gc.ts')).gcCommand(flags));
}
