// Branching a run: a new run in a new folder, whose journal and snapshots begin as copies of the old one's up to a
// step.

import { cpSync, lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, type Stats } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { isFinal, refuseChild } from '../core/children.ts';
import { message, type NewEvent, type RunEvent } from '../core/events.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { findBaseline } from '../core/snapshots.ts';
import { applyEvent, emptyState, openCalls, type RunState } from '../core/state.ts';
import { ACP_DRIVER } from '../drivers/acp/contract.ts';
import { listNames } from '../formats/user-files.ts';
import type { AppContext, LaunchOptions, RunHandle } from '../runtime/contracts.ts';
import { requireLocal, resumeRun } from '../runtime/launch.ts';
import { newRunId } from '../runtime/plan.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { adaptSettingsToCopy } from '../settings/origins.ts';
import { settingsOf } from '../settings/settings.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { isInside, realPathOf, statOf } from '../util/paths.ts';
import { formatList } from '../util/text.ts';
import { type CopiedFile, copyTree } from '../workspace/files/copy.ts';
import { relocateCopiedFiles, retargetSymlink } from '../workspace/files/relocate.ts';
import { resolveWriteTarget } from '../workspace/files/text-file.ts';
import { folderAliases } from '../workspace/git/origin.ts';
import { inheritSnapshots } from '../workspace/snapshots/inherit.ts';
import { readRun, type StoredRun } from './runs.ts';
import { snapshotAtStep, snapshotBeforeNextStep } from './snapshot-steps.ts';

export interface ForkOptions {
  /** The last step to keep. */
  step: number;
  /** A new or empty directory. */
  into: string;
  /** A message from the user, with which the fork continues. */
  message?: string;
  /** Replaces the result of one of that step's calls. `ref` names the call, if the step has several. */
  result?: { ref?: string; text: string };
}

export async function forkRun(from: RunHeader, fork: ForkOptions, options: LaunchOptions): Promise<RunHandle> {
  refuseChild(from, 'forked');
  requireLocal(options.app, from, 'forked');
  const { app } = options;
  const folder = await resolveWriteTarget(resolve(fork.into));
  const existing = statOf(folder);
  if (existing && (!existing.isDirectory() || listNames(folder).length))
    throw new UsageError(`${folder} is not empty. Name a new folder.`);
  if (isInside(from.folder, folder))
    throw new UsageError(`${folder} is inside the run's own folder. Name one beside it.`);

  const forkOf = [...new Set([from.folder, from.origin ?? [], from.forkOf ?? []].flat())].filter(
    (source) => source !== folder,
  );
  const header = { id: newRunId(), folder, forkOf, createdAt: Date.now() };
  try {
    const notices = await readRun(app, from, (source) => copyRun(app, from, source, header, fork));
    return await resumeRun(header, fork.message, { ...options, app: { ...app, folder } }, notices);
  } catch (error) {
    // Nothing has run yet, and the same command must work once its flags are corrected.
    if (await app.journal.find(header.id)) await app.journal.remove([header], () => {});
    const created = existing ? listNames(folder).map((name) => join(folder, name)) : [folder];
    for (const path of created) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

/** Copies the directory, the snapshots and the journal. Returns notices for the user. */
async function copyRun(
  app: AppContext,
  from: RunHeader,
  source: StoredRun,
  header: RunHeader,
  fork: ForkOptions,
): Promise<string[]> {
  const { step } = fork;
  if (source.state.driver === ACP_DRIVER)
    throw new UsageError("Another agent's session cannot be forked. Roll the run back, and resume it with a message.");
  if (!source.state.usesModelLoop) throw new UsageError(`This ${source.state.driver} has no steps to fork at.`);
  const settings = settingsOf(source.state);
  const sourceSnapshots = openRunSnapshots(app, from, source.reader, settings);
  const snapshotAtStepEnd = step
    ? snapshotAtStep(sourceSnapshots, source.state, step)
    : (findBaseline(sourceSnapshots)?.number ?? snapshotAtStep(sourceSnapshots, source.state, 0));
  const { events, state } = await readEventsUpTo(source, fork);
  if (Object.values(state.children).some(({ ending }) => !isFinal(ending)))
    throw new UsageError(
      `Helpers were at work after step ${step}. Fork at a step before they began, or after they ended.`,
    );
  if (fork.result) replaceResult(events, state, fork.result, app);

  // A limit that the run paused for, and that has since been raised, must not stop the fork.
  const forkSettings = adaptSettingsToCopy(app, header, { ...settings, worktree: undefined });
  Object.assign(events.findLast((event) => 'settings' in event) ?? {}, { settings: forkSettings });

  const { copied, leftOut } = await copyFolder(from.folder, header.folder, app.home);
  // Paths are rewritten before the snapshot is restored, so that the rewriting lasts only in ignored files.
  const moves = folderAliases(from.folder, app.env.PWD).map((name) => ({ from: name, to: header.folder }));
  relocateCopiedFiles(copied, moves);
  const writer = await app.journal.create(header);
  const forkSnapshots = openRunSnapshots(app, header, writer, settings);
  try {
    const filter = (path: string): boolean => isOutputBeforeFork(basename(path), state);
    cpSync(join(source.reader.folders.run, 'outputs'), join(writer.folders.run, 'outputs'), {
      recursive: true,
      filter,
    });
    const failed = await inheritSnapshots(
      forkSnapshots,
      header.folder,
      sourceSnapshots,
      fork.message ? snapshotAtStepEnd : snapshotBeforeNextStep(sourceSnapshots, step),
    );
    // The snapshot may have replaced a link. A relative one stays as it is written.
    const isAbsoluteLink = (path: string): boolean =>
      Boolean(lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) && isAbsolute(readlinkSync(path));
    for (const link of copied) if (link.isLink && isAbsoluteLink(link.target)) retargetSymlink(link, moves);
    const added: NewEvent[] = [{ type: 'run.forked', from: from.id, step, folder: from.folder }];
    // A message would reopen a run that has given its answer.
    if (state.answer === undefined || fork.message)
      added.push(message('fork', `The workspace is now ${header.folder}. Leave ${from.folder} alone.`));
    const stamps = (index: number) => ({ seq: state.seq + index + 1, at: Date.now(), elapsed: state.elapsed });
    const copiedEvents = events.map((event) => {
      if (event.type === 'run.resumed') return { ...event, folder: undefined };
      return event.type === 'run.started' ? { ...event, run: header.id, folder: header.folder } : event;
    });
    await writer.append([...copiedEvents, ...added.map((event, index) => ({ ...stamps(index), ...event }))], true);
    return [
      `Forked from run ${from.id}, with the files of step ${step}. Ignored files and git's history are as they are now.`,
      ...(leftOut.length ? [`Left out, since they are tied to the old folder: ${formatList(leftOut, 5)}`] : []),
      ...(failed.length ? [`These could not be made as they were: ${formatList(failed, 8)}`] : []),
    ];
  } finally {
    await forkSnapshots.close();
    await writer.close();
  }
}

/**
 * Leaves out Longrein's data directory, and a `.git` file or link, through which the copy would share the old
 * directory's index.
 */
async function copyFolder(
  from: string,
  to: string,
  data: string,
): Promise<{ copied: CopiedFile[]; leftOut: string[] }> {
  const leftOut: string[] = [];
  const dataDir = realpathSync(data);
  function skips(path: string, stats: Stats): boolean {
    const leadsBack = path === join(from, '.git') && (stats.isFile() || !isInside(from, realPathOf(path)));
    if (leadsBack) leftOut.push('.git');
    return leadsBack || path === dataDir;
  }
  try {
    mkdirSync(to, { recursive: true });
    return { copied: statOf(from) ? await copyTree(from, to, { skips }) : [], leftOut };
  } catch (error) {
    throw new UsageError(`${from} could not be copied: ${messageOf(error)}.`);
  }
}

/**
 * Reads the events up to the request that follows `step`. A fork's own message replaces what the user said just before
 * that request.
 */
async function readEventsUpTo(
  { reader }: StoredRun,
  { step, message: userMessage }: ForkOptions,
): Promise<{ events: RunEvent[]; state: RunState }> {
  const events: RunEvent[] = [];
  const state = emptyState();
  for await (const event of eventsAfter(reader, 0)) {
    const isRequest = event.type === 'model.asked' && event.purpose === 'step';
    const isBreak = event.type === 'run.ended' || (event.type === 'message' && event.from === 'user');
    if (state.steps === step && !openCalls(state).length && (isRequest || (isBreak && userMessage))) break;
    applyEvent(state, event);
    events.push(event);
  }
  return { events, state };
}

function replaceResult(
  events: RunEvent[],
  { context, steps }: RunState,
  { ref, text }: Required<ForkOptions>['result'],
  app: AppContext,
): void {
  const refs = context.findLast((entry) => entry.kind === 'step')?.calls.map((call) => call.ref) ?? [];
  const wanted = ref ?? (refs.length === 1 ? refs[0] : undefined);
  const event = events.find((each) => each.type === 'tool.finished' && each.ref === wanted && refs.includes(wanted));
  if (!event)
    throw new UsageError(
      refs.length ? `Say with --call which result of step ${steps}: ${refs.join(', ')}.` : `Step ${steps} has no call.`,
    );
  Object.assign(event, { status: 'ok', text: app.masker.all(text), images: undefined });
}

/**
 * Whether an output file predates the fork. Outputs are numbered by call or by event, and the fork will use the later
 * numbers again.
 */
function isOutputBeforeFork(name: string, { calls, seq }: RunState): boolean {
  const [, kind, number] = /^([a-z])(\d+)/.exec(name) ?? [];
  return !kind || Number(number) <= (kind === 'c' ? calls : seq);
}
