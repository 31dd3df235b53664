// `fork`: continues a copy of a run from one of its steps, in a new directory.

import { forkRun } from '../../runs/fork.ts';
import { findRun } from '../../runs/runs.ts';
import { UsageError } from '../../util/errors.ts';
import { type Flags, parseWholeNumber, requireMessageForPictures } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppWithCluster } from '../open-app.ts';
import { argumentOrStdin, optionalArgumentWithStdin } from '../stdin.ts';

type ForkFlags = Flags & { at: string; into: string; result?: string; call?: string };

export async function forkCommand(name: string, messageArgument: string | undefined, flags: ForkFlags): Promise<void> {
  const app = await openAppWithCluster();
  const from = await findRun(app, name);
  if (flags.call && flags.result === undefined) throw new UsageError('--call needs a --result to put in its place.');
  if (flags.result === '-' && messageArgument === '-')
    throw new UsageError('Only one of the message and --result can be read from stdin.');
  const message = flags.result === '-' ? messageArgument : await optionalArgumentWithStdin(messageArgument);
  requireMessageForPictures(message, flags);
  const result =
    flags.result === undefined ? undefined : { ref: flags.call, text: await argumentOrStdin(flags.result) };
  const fork = { step: parseWholeNumber('--at', flags.at), into: flags.into, message, result };
  await runInForeground(flags, app, (options) => forkRun(from, fork, options));
}
