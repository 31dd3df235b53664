// `diff` and `rollback`: print a run's changes to files, and take them back.

import { isFileChange } from '../../core/snapshots.ts';
import { undoState } from '../../features/undo/contract.ts';
import { describeGitLoss } from '../../features/undo/report.ts';
import { createPathFilter } from '../../runs/path-filter.ts';
import { type RollbackResult, rollBack } from '../../runs/rollback.ts';
import type { PlannedChange, RollbackPlan } from '../../runs/rollback-plan.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import { changesBetween, combineChanges } from '../../runs/snapshot-steps.ts';
import { findUnsavedChanges } from '../../runs/unsaved-changes.ts';
import { openRunSnapshots } from '../../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../../settings/settings.ts';
import { UsageError } from '../../util/errors.ts';
import { formatNumber, pluralize } from '../../util/text.ts';
import { diffStat } from '../../views/diff-stat.ts';
import { findGitCommonDir } from '../../workspace/sandbox/mounts.ts';
import { rescueRefOf } from '../../workspace/snapshots/git/losses.ts';
import { formatPatch } from '../../workspace/snapshots/patch.ts';
import { parseWholeNumber } from '../flags.ts';
import { openAppWithCluster } from '../open-app.ts';
import { print, printPatch, printStderr } from '../output.ts';

const MAX_LISTED_LINES = 100;

function formatList(lines: string[]): string {
  const more = lines.length > MAX_LISTED_LINES ? [`and ${formatNumber(lines.length - MAX_LISTED_LINES)} more`] : [];
  return [...lines.slice(0, MAX_LISTED_LINES), ...more].map((line) => `  ${line}`).join('\n');
}

export async function diffCommand(
  name: string,
  paths: string[],
  flags: { from?: string; to?: string; stat?: boolean },
): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  await readRun(app, header, async (run) => {
    const { reader, state } = run;
    await reader.fetch?.();
    const snapshots = openRunSnapshots(app, header, reader, settingsOf(state));
    const from = parseWholeNumber('--from', flags.from ?? '0');
    const to = flags.to === undefined ? state.snapshotStep : parseWholeNumber('--to', flags.to);
    const isChosen = createPathFilter(app, header.folder, paths);
    // An ignored file may hold secrets, so it is shown only to someone who names it.
    const isNamed = (path: string): boolean =>
      paths.some((given) => isChosen?.(path) && given.endsWith(path.split('/').at(-1) ?? ''));
    const { lastActionStep, rolledBackTo } = undoState(state);
    const saved = changesBetween(snapshots, state, from, to, isNamed);
    const hasLastAction = from < lastActionStep && lastActionStep <= to;
    const unsaved = hasLastAction ? await findUnsavedChanges(header, run, snapshots) : [];
    const changes = combineChanges([...saved, ...unsaved]).filter(({ path }) => isChosen?.(path) ?? true);
    if (!changes.length) printStderr(paths.length ? 'None of these files changed.' : 'No file changed.');
    else if (flags.stat) for (const line of diffStat(changes, (change) => formatPatch(change, snapshots))) print(line);
    else for (const change of changes) printPatch(formatPatch(change, snapshots));
    if (changes.length && rolledBackTo)
      printStderr(`This is what the run's steps changed. You have rolled the files back to ${rolledBackTo} since.`);
    await snapshots.close();
  });
}

export async function rollbackCommand(
  name: string,
  paths: string[],
  flags: { to?: string; undo?: boolean; force?: boolean; dryRun?: boolean },
): Promise<void> {
  if ((flags.to === undefined) === !flags.undo)
    throw new UsageError('Give either --to STEP, where 0 is before the run, or --undo.');
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const result = await rollBack(app, header, {
    to: flags.to === undefined ? 'undo' : parseWholeNumber('--to', flags.to),
    force: flags.force,
    isDryRun: flags.dryRun,
    isChosen: createPathFilter(app, header.folder, paths),
  });
  if (flags.dryRun) for (const line of formatPlan(result.plan)) print(line);
  if (result.kind === 'conflict') {
    printStderr(
      `Nothing ${flags.dryRun ? 'would be' : 'was'} rolled back, because someone else has changed these too, in a way that cannot be merged:\n${formatList(result.paths)}`,
    );
    printStderr(
      'To roll back only others, name them after --. With --force these lose the later edits, and --undo can bring those back.',
    );
    process.exitCode = 1;
    return;
  }
  const isEmpty = flags.dryRun ? !formatPlan(result.plan).length : !result.paths.length;
  if (isEmpty) printStderr(`No file ${paths.length ? 'of these ' : ''}needed restoring.`);
  else if (flags.dryRun) printStderr('This is a dry run: nothing was changed.');
  else if (flags.undo) printStderr(`The last rollback is undone, in ${pluralize(result.paths.length, 'file')}.`);
  else
    printStderr(
      `${pluralize(result.paths.length, 'file')} restored. To undo that: longrein rollback ${header.id} --undo`,
    );
  if (!flags.dryRun && result.paths.length && findGitCommonDir(header.folder))
    printStderr("Git's current branch, its index and the run's commits stay as they are.");
  printRollbackDetails(result, header.id, Boolean(flags.dryRun));
  if (result.uncovered.length || result.git.failed.length) process.exitCode = 1;
}

function actionName({ after, isMerged }: PlannedChange): string {
  if (isMerged) return 'merge';
  return after ? 'restore' : 'delete';
}

function formatPlan({ changes, movedFrom, conflicts }: RollbackPlan): string[] {
  const conflicted = new Set(conflicts);
  const lines = changes.filter(isFileChange).map((change) => {
    const action = conflicted.has(change.path) ? 'conflict' : actionName(change);
    return `${action.padEnd(8)} ${change.path}`;
  });
  return [...lines, ...[...movedFrom].map(([to, from]) => `${'move'.padEnd(8)} ${from} back to ${to}`)];
}

function printRollbackDetails(
  { plan, failed, leftBehind, git }: Extract<RollbackResult, { kind: 'done' }>,
  run: string,
  isDryRun: boolean,
): void {
  const restored = git.restored.map(
    (loss) => describeGitLoss(loss) + (loss.kind === 'rewound' ? `, as ${rescueRefOf(run, loss.name)}` : ''),
  );
  const merged = isDryRun ? [] : plan.changes.flatMap(({ path, isMerged }) => (isMerged ? path : []));
  const sections: [string, string[]][] = [
    ['Your later edits are kept in', merged],
    [isDryRun ? 'These would be restored in git' : 'Restored in git, as at the start of the run', restored],
    ['These cannot be restored, since the snapshots did not cover them', plan.lost],
    ['These cannot be restored, since what the snapshots hold of them is damaged', plan.damaged],
    ['These could not be written', [...failed, ...git.failed.map(describeGitLoss)]],
    ['These stay, since each may be the only copy of something. Move or delete them yourself', plan.leftInPlace],
    ["These are the run's, and stay, since they are ignored or hold something else", leftBehind],
  ];
  for (const [title, lines] of sections) if (lines.length) printStderr(`${title}:\n${formatList(lines)}`);
}
