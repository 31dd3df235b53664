// `fork`: continues a copy of a run from one of its steps, in a new directory.

import { forkRun } from '../../runs/fork.ts';
import { findRun } from '../../runs/runs.ts';
import { UsageError } from '../../util/errors.ts';
import { type Flags, parseWholeNumber } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { argumentOrStdin } from '../input.ts';
import { openAppWithCluster } from '../open-app.ts';

type ForkFlags = Flags & { at: string; into: string; result?: string; call?: string };

export async function forkCommand(name: string, message: string | undefined, flags: ForkFlags): Promise<void> {
  const app = await openAppWithCluster();
  const from = await findRun(app, name);
  if (flags.call && flags.result === undefined) throw new UsageError('--call needs a --result to put in its place.');
  const result =
    flags.result === undefined ? undefined : { ref: flags.call, text: await argumentOrStdin(flags.result) };
  const fork = { step: parseWholeNumber('--at', flags.at), into: flags.into, message, result };
  await runInForeground(flags, app, (options) => forkRun(from, fork, options));
}
