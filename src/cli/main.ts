#!/usr/bin/env node
// The command line: its commands, and the exit code for what they throw.
import { Command, CommanderError } from 'commander';
import { messageOf, StorageError, UsageError } from '../core/errors.ts';
import { version } from '../runtime/version.ts';
import { resumeCommand, runCommand } from './drive.ts';
import { withSettings } from './flags.ts';
import { answerCommand, cancelCommand, runsCommand, showCommand, steerCommand } from './inspect.ts';
import { say } from './output.ts';

const program = new Command('longrein')
  .description('Drives a model through a job that nobody watches. RUN is an id, the start of one, or "last".')
  .version(version)
  .exitOverride()
  .showHelpAfterError('Add --help to see the usage.');

const command = (usage: string, description: string, example: string): Command =>
  program.command(usage).description(description).addHelpText('after', `\nExample:\n  longrein ${example}`);

withSettings(
  command(
    'run <task>',
    'do a task in this folder; a task of - is read from stdin',
    'run "fix the failing date tests" --verify "npm test"',
  ),
)
  .option('--json', 'print the events as JSON lines')
  .action(runCommand);

withSettings(
  command(
    'resume <run> [message]',
    'go on with a run; a message reopens a finished one',
    'resume last --max-steps 400',
  ),
)
  .option('--reset <setting...>', 'take recorded settings back to their defaults')
  .option('--json', 'print the events as JSON lines')
  .action(resumeCommand);

command('runs', "list this folder's runs, newest first", 'runs --all')
  .option('--all', 'of every folder')
  .option('--limit <N>', 'how many', '20')
  .option('--json', 'print each report as a JSON line')
  .action(runsCommand);

command('show <run>', 'show what a run did, and its report', 'show last --step 3')
  .option('--step <N>', 'show one step in full')
  .option('--json', 'print the report as JSON')
  .option('--audit', 'list every action with its tier, the rule that decided, and who approved')
  .option('--events', 'print the events as JSON lines')
  .action(showCommand);

command(
  'steer <run> <message>',
  'send a message that the model gets at its next step',
  'steer last "leave the API as it is"',
).action(steerCommand);

command('cancel <run>', 'stop a run and all its processes; it can be resumed', 'cancel last').action(cancelCommand);

command('approve <run>', 'approve the call that a run has paused for', 'approve last --always')
  .option('--always', 'and never ask about it again in this project')
  .action((run, { always }) => answerCommand(run, { isAllowed: true, isAlways: always }));

command('deny <run> [reason]', 'deny the call that a run has paused for', 'deny last "use the test database"').action(
  (run, reason) => answerCommand(run, { isAllowed: false, reason }),
);

command('diff <run>', 'print what a run changed, as a patch', 'diff last --from 3 --to 4')
  .option('--from <STEP>', 'since the end of this step (default: the start)')
  .option('--to <STEP>', 'up to the end of this step (default: the last)')
  .action(async (run, flags) => (await import('./undo.ts')).diffCommand(run, flags));

command('rollback <run>', 'put the files that a run changed back as they were', 'rollback last --to 0')
  .option('--to <STEP>', 'at the end of this step; 0 is before the run')
  .option('--undo', 'before the last rollback')
  .option('--force', 'also where someone else has changed a file since')
  .action(async (run, flags) => (await import('./undo.ts')).rollbackCommand(run, flags));

command('gc', 'delete finished runs, with their snapshots, by age and quota', 'gc --older-than 7d --dry-run')
  .option('--older-than <TIME>', 'those that ended this long ago', '30d')
  .option('--quota <SIZE>', 'and then the oldest, until the data takes no more', '10GB')
  .option('--dry-run', 'only list them')
  .action(async (flags) => (await import('./undo.ts')).gcCommand(flags));

withSettings(command('demo', 'fix a small buggy project in a temporary folder', 'demo --model ollama/qwen3'))
  .option('--json', 'print the events as JSON lines')
  .action(async (flags) => (await import('./demo.ts')).demoCommand(flags));

withSettings(
  command('doctor', 'check the set-up with one small request, and say how to mend it', 'doctor --model ollama/qwen3'),
)
  .option('--json', 'print each finding as a JSON line')
  .action(async (flags) => (await import('./doctor.ts')).doctorCommand(flags));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && 2;
  else {
    const isExpected = error instanceof UsageError || error instanceof StorageError;
    say(`longrein: ${isExpected || !(error instanceof Error) ? messageOf(error) : error.stack}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
