// `gc`: deletes finished runs by age and quota, and prints what went.

import { createAppContext } from '../../app.ts';
import { collectGarbage } from '../../runs/gc.ts';
import { parseByteSize } from '../../util/bytes.ts';
import { parseDuration } from '../../util/duration.ts';
import { UsageError } from '../../util/errors.ts';
import { formatBytes, pluralize } from '../../util/text.ts';
import { print, printStderr } from '../output.ts';

export async function gcCommand(flags: { olderThan: string; quota: string; dryRun?: boolean }): Promise<void> {
  const olderThanMs = parseDuration(flags.olderThan);
  const quota = parseByteSize(flags.quota);
  if (Number.isNaN(olderThanMs))
    throw new UsageError(`--older-than is "${flags.olderThan}": expected a length of time such as 7d.`);
  if (Number.isNaN(quota)) throw new UsageError(`--quota is "${flags.quota}": expected a size such as 5GB.`);
  const { removed, unreadable, bytesLeft } = await collectGarbage(createAppContext(), {
    olderThanMs,
    quota,
    isDryRun: flags.dryRun,
  });
  for (const { id, bytes, folder } of removed) print(`${id}  ${formatBytes(bytes)}  ${folder}`);
  for (const { id, reason } of unreadable) printStderr(`Run ${id} is kept, since it cannot be read. ${reason}`);
  printStderr(
    `${pluralize(removed.length, 'run')} ${flags.dryRun ? 'would be ' : ''}deleted. About ${formatBytes(bytesLeft)} stay.`,
  );
  if (bytesLeft > quota)
    printStderr(
      'That is over the quota: the rest can still be resumed, have uncommitted work in their worktree, or share a folder with a run at work.',
    );
}
