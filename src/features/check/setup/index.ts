// Prepares the workspace: runs the --setup command once in each directory that a run works in.

import * as z from 'zod';
import { checkTimeoutMs } from '../../../checks/events.ts';
import { message, notice } from '../../../core/events.ts';
import { defineEvent, defineFeature, type HookContext, type HookResult, stop } from '../../../core/feature.ts';
import type { CommandResult } from '../../../core/host.ts';
import { succeeded } from '../../../core/workspace.ts';
import { openGitRepository } from '../../../workspace/git/repository.ts';
import { activateProjectScript } from '../../../workspace/process/project-environment.ts';
import * as prompts from './prompts.ts';

const MAX_OUTPUT_BYTES = 3000;

const settings = {
  setup: z.string().trim().min(1).optional().meta({
    placeholder: 'CMD',
    description: 'run once before the first check, and in each new worktree, as in "npm ci"',
  }),
};

const setupFinished = defineEvent('setup/finished', z.object({ command: z.string() }));

interface SetupState {
  /** The last setup command that succeeded, unless another has been started since. */
  command?: string;
}
type SetupContext = HookContext<SetupState, z.infer<z.ZodObject<typeof settings>>>;

export const setup = defineFeature<SetupState, typeof settings>({
  name: 'setup',
  settings,
  events: [setupFinished],
  initial: {},

  reduce(own, event) {
    if (setupFinished.is(event)) return event.data;
    const isStarted = event.type === 'command.started' && event.by === 'setup' && event.label;
    // A fork works in a new directory, which has not been set up.
    return isStarted || event.type === 'run.forked' ? {} : own;
  },

  async onStart(context) {
    const { run, own, settings } = context;
    const sharesParentDir = run.terms && !run.terms.hasOwnFolder;
    if (!settings.setup || settings.setup === own.command || sharesParentDir) return {};
    const { events = [], verdict } = await runSetup(settings.setup, context);
    // Record the events at once, so that a crash during the first check does not repeat the setup.
    await context.host.record(...events);
    return { verdict };
  },
});

async function runSetup(command: string, context: SetupContext): Promise<HookResult> {
  const { host, run } = context;
  const runCommand = async (): Promise<CommandResult> => {
    const room = await host.workspace.openCleanRoom({ showsOriginal: true });
    const prelude = activateProjectScript();
    return host
      .run(command, { timeoutMs: checkTimeoutMs(run), label: 'Setting up', room, prelude })
      .finally(room.close);
  };
  const isInWorktree = run.settings.worktree || run.terms?.hasOwnFolder;
  const { end, ref, hasLeftProcesses } = await (isInWorktree
    ? openGitRepository(host, run.id).asSetup(runCommand)
    : runCommand());
  await snapshotSetupChanges(context);
  if (!succeeded(end)) {
    const output = host.outputs.excerpt(ref, { limit: MAX_OUTPUT_BYTES });
    return { verdict: stop('settings', prompts.failed(end, output, host.workspace.sandbox)) };
  }
  // A message would send a model that has answered back to work.
  const hasModelToTell = run.readsMessages && run.answer === undefined;
  return {
    events: [
      setupFinished({ command }),
      ...(hasModelToTell ? [message('setup', prompts.ranAlready(command))] : []),
      ...(hasLeftProcesses ? [notice(prompts.SERVER_ENDED)] : []),
    ],
  };
}

/**
 * Snapshots what the setup wrote, so that it never counts as the model's work. Before the first step it becomes part of
 * the starting files. Later it counts as an outside change.
 */
async function snapshotSetupChanges({ host: { workspace }, run }: SetupContext): Promise<void> {
  const last = workspace.snapshots.list().at(-1);
  if (!last) return;
  const isBeforeWork = !run.steps && !last.step;
  await workspace.snapshots.take(isBeforeWork ? { step: 0, by: 'run' } : { step: run.snapshotStep, by: 'outside' });
}
