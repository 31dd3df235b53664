// `diff`, `rollback` and `gc`.

import { bytesOf } from '../core/bytes.ts';
import { milliseconds } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import { lastStepOf } from '../core/state.ts';
import { count, size } from '../core/text.ts';
import { collect } from '../runtime/gc.ts';
import { changesBetween, rollBack } from '../runtime/rollback.ts';
import { findRun, readRun, siteOf } from '../runtime/runs.ts';
import type { RunSettings } from '../runtime/settings.ts';
import { snapshotsOf } from '../runtime/workspace.ts';
import { patchOf } from '../workspace/snapshots/patch.ts';
import { wholeNumber } from './flags.ts';
import { print, printPatch, say } from './output.ts';

const indented = (paths: string[]): string => paths.map((path) => `  ${path}`).join('\n');

export async function diffCommand(name: string, flags: { from?: string; to?: string }): Promise<void> {
  const site = siteOf({});
  const header = await findRun(site, name);
  await readRun(site, header, async ({ reader, state }) => {
    await reader.fetch?.();
    const snapshots = snapshotsOf(site, header, reader, state.settings as RunSettings);
    const to = flags.to === undefined ? lastStepOf(state) : wholeNumber('--to', flags.to);
    const changes = changesBetween(snapshots, state, wholeNumber('--from', flags.from ?? '0'), to);
    for (const change of changes) printPatch(patchOf(change, snapshots));
    if (!changes.length) say('No file changed.');
  });
}

export async function rollbackCommand(
  name: string,
  flags: { to?: string; undo?: boolean; force?: boolean },
): Promise<void> {
  if ((flags.to === undefined) === !flags.undo)
    throw new UsageError('Give either --to STEP, where 0 is before the run, or --undo.');
  const site = siteOf({});
  const header = await findRun(site, name);
  const result = await rollBack(site, header, {
    to: flags.to === undefined ? 'undo' : wholeNumber('--to', flags.to),
    force: flags.force,
  });
  if (result.kind === 'conflict') {
    say(
      `Nothing was rolled back, because these are someone else's, or were changed by them since:\n${indented(result.paths)}`,
    );
    say('With --force they are rolled back too, and --undo can bring them back.');
    process.exitCode = 1;
    return;
  }
  say(
    `${count(result.paths.length, 'file')} put back.${result.paths.length ? ` To take that back: longrein rollback ${header.id} --undo` : ''}`,
  );
  say("Ignored files, git's own state, and anything outside the workspace are not covered.");
  if (result.mendedGit) say("Git's folder had been destroyed, and is back as it was at the start of the run.");
  if (result.uncovered.length)
    say(
      `These were ignored, too large to keep or damaged, or cannot be written, and are not put back:\n${indented(result.uncovered)}`,
    );
}

export async function gcCommand(flags: { olderThan: string; quota: string; dryRun?: boolean }): Promise<void> {
  const [olderThanMs, quota] = [milliseconds(flags.olderThan), bytesOf(flags.quota)];
  if (Number.isNaN(olderThanMs))
    throw new UsageError(`--older-than is "${flags.olderThan}": expected a length of time such as 7d.`);
  if (Number.isNaN(quota)) throw new UsageError(`--quota is "${flags.quota}": expected a size such as 5GB.`);
  const { removed, unreadable, bytesLeft } = await collect(siteOf({}), { olderThanMs, quota, isDryRun: flags.dryRun });
  for (const { id, bytes, folder } of removed) print(`${id}  ${size(bytes)}  ${folder}`);
  for (const { id, reason } of unreadable) say(`Run ${id} is kept, since it cannot be read. ${reason}`);
  say(`${count(removed.length, 'run')} ${flags.dryRun ? 'would be ' : ''}deleted. About ${size(bytesLeft)} stay.`);
  if (bytesLeft > quota)
    say(
      'That is over the quota: the rest can still be resumed, have uncommitted work in their worktree, or share a folder with a run at work.',
    );
}
