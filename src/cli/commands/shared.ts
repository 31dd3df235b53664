// What the declarations of the commands have in common.

import { type Command, CommanderError, Option } from 'commander';
import { createAppContext } from '../../app.ts';
import { DETACHED_FLAG, detach } from '../../runs/detach.ts';
import { withSettings } from '../flags.ts';
import { print, printStderr } from '../output.ts';

export const JSON_LINES_FLAG = ['--json', 'print each as a JSON line'] as const;
export const CLUSTER_FLAG = ['--cluster', 'let the workers of a cluster do it'] as const;

/** Returns a function that declares a subcommand of `parent`, with an example in its help. */
export const commandFactory =
  (parent: Command) =>
  (usage: string, description: string, example: string, options?: { isDefault: boolean }): Command =>
    parent.command(usage, options).description(description).addHelpText('after', `\nExample:\n  longrein ${example}`);

/**
 * Adds the flags of a command that drives a run. With --detach, another process runs the command in place of this one.
 */
export const withRunFlags = (command: Command): Command =>
  withSettings(command)
    .option('--json', 'print the events as JSON lines')
    .option('--detach', 'go on in the background, and print the id')
    .addOption(new Option(DETACHED_FLAG).hideHelp())
    .hook('preAction', async (_, action) => {
      const { detach: isWanted, detached, json, dryRun } = action.opts();
      if (!isWanted || detached || dryRun) return;
      const id = await detach(process.argv.slice(2), createAppContext(), {
        withStdin: process.argv.includes('-') || !process.stdin.isTTY,
        onProgress: printStderr,
      });
      print(json ? JSON.stringify({ id }) : id);
      printStderr(`It goes on in the background. To follow it: longrein attach ${id}`);
      // Throwing is how a hook keeps commander from running the action.
      throw new CommanderError(0, 'detached', '');
    });
