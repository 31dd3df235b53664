// `project`: starts a run with the project driver.

import { startRun } from '../../runtime/launch.ts';
import { ensureRepository } from '../../runtime/workspace/worktree.ts';
import type { Flags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun } from '../open-app.ts';
import { argumentWithStdin } from '../stdin.ts';

export async function projectCommand(goal: string, flags: Flags): Promise<void> {
  const app = await openAppForNewRun(flags);
  const text = await argumentWithStdin(goal);
  await runInForeground(flags, app, (options) =>
    startRun(text, options, { name: 'project', prepare: (settings) => ensureRepository(app, settings) }),
  );
}
