// What the declarations of the commands have in common.

import { type Command, CommanderError, Option } from 'commander';
import { createAppContext } from '../../app.ts';
import { DETACHED, detach } from '../../runs/detach.ts';
import { withSettings } from '../flags.ts';
import { print, say } from '../output.ts';

export const JSON_LINES = ['--json', 'print each as a JSON line'] as const;
export const CLUSTER = ['--cluster', 'let the workers of a cluster do it'] as const;

export const under =
  (parent: Command) =>
  (usage: string, description: string, example: string, options?: { isDefault: boolean }): Command =>
    parent.command(usage, options).description(description).addHelpText('after', `\nExample:\n  longrein ${example}`);
export const repeated = (value: string, all: string[] = []): string[] => [...all, value];

/** A command that drives a run. With --detach, another process does that in its place. */
export const drives = (each: Command): Command =>
  withSettings(each)
    .option('--json', 'print the events as JSON lines')
    .option('--detach', 'go on in the background, and print the id')
    .addOption(new Option(DETACHED).hideHelp())
    .hook('preAction', async (_, action) => {
      const { detach: isWanted, detached, json, dryRun } = action.opts();
      if (!isWanted || detached || dryRun) return;
      const id = await detach(process.argv.slice(2), createAppContext(), {
        withStdin: process.argv.includes('-'),
        onProgress: say,
      });
      print(json ? JSON.stringify({ id }) : id);
      say(`It goes on in the background. To follow it: longrein attach ${id}`);
      throw new CommanderError(0, 'detached', '');
    });
