// Reads what there is to merge: the finished branches of a queue or the one branch of a run, and the checkout that gets them.
import { join, relative } from 'node:path';
import { refuseChild } from '../../core/children.ts';
import type { RunHeader } from '../../core/journal.ts';
import type { RunState } from '../../core/state.ts';
import { type BranchResult, mergeState } from '../../drivers/merge/contract.ts';
import { type FinishedBranch, finishedBranches, QUEUE_DRIVER, queueState } from '../../drivers/queue/contract.ts';
import { buildTaskReports } from '../../drivers/queue/report.ts';
import { branchOf } from '../../features/worktree/contract.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { BusyError, UsageError } from '../../util/errors.ts';
import { fenced } from '../../util/markdown.ts';
import { findRepositoryTop, realPathOf, statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';
import { formatReport } from '../../views/report.ts';
import { readCurrentBranch } from '../../workspace/git/checkout.ts';
import { type HostGit, openHostGit } from '../../workspace/git/host-git.ts';
import { findRun, readRun, type StoredRun } from '../runs.ts';

export interface MergeSource {
  header: RunHeader;
  state: RunState;
  finished: FinishedBranch[];
  unfinished: BranchResult[];
  /** The top directory of the user's checkout, git in it, and its branch. */
  checkout: string;
  git: HostGit;
  target: string;
  /** The directory of the checkout that corresponds to the one that the run was started in. */
  folder: string;
}

/** `name` is what the user has called the run. A merge's own id stands for the run that it merged. */
export async function loadMergeSource(app: AppContext, name: string): Promise<MergeSource> {
  const header = await findRun(app, name);
  refuseChild(header, 'merged');
  const stored = await readRun(app, header, (run) => run);
  const { state, isLive } = stored;
  const merged = mergeState(state).plan?.source;
  if (merged) return loadMergeSource(app, merged);

  const isQueue = state.driver === QUEUE_DRIVER;
  if (!isQueue && !state.settings.worktree && !header.isRemote)
    throw new UsageError(`Run ${header.id} has no branch to merge. Only a queue and a run with --worktree leave one.`);
  if (isLive)
    throw new BusyError(
      `Run ${header.id} is still working. Wait for it, or stop it with "longrein cancel ${header.id}".`,
    );
  return {
    header,
    state,
    ...(isQueue ? branchesOfQueue(state) : branchOfRun(stored)),
    ...(await findCheckout(app, header)),
  };
}

type SourceBranches = Pick<MergeSource, 'finished' | 'unfinished'>;

function branchesOfQueue(queue: RunState): SourceBranches {
  const unfinished = buildTaskReports(queueState(queue))
    .filter(({ outcome }) => outcome !== 'done')
    .map(({ name, branch, outcome, reason }): BranchResult => {
      const note = oneLine(reason ?? `The task ${outcome === 'begun' ? 'was cut short' : 'is waiting'}.`, 300);
      return { name, branch, status: 'unfinished', note };
    });
  return { finished: finishedBranches(queue), unfinished };
}

function branchOfRun({ state, features }: StoredRun): SourceBranches {
  const { id, task, ending } = state;
  const identity = { name: id, branch: branchOf(id) };
  if (ending?.outcome !== 'done') {
    const note = `${oneLine(ending?.reason ?? 'Its process died.', 300)} "longrein resume ${id}" goes on with it.`;
    return { finished: [], unfinished: [{ ...identity, status: 'unfinished', note }] };
  }
  const report = fenced(formatReport(state, features));
  const title = oneLine(task.trim().split('\n')[0] ?? '', 100);
  return { finished: [{ ...identity, title, task, run: id, after: [], settings: {}, report }], unfinished: [] };
}

/** The checkout is the one that the user is in. It may be any worktree of the run's repository. */
async function findCheckout(
  { folder: here, env }: AppContext,
  { id, origin, folder }: RunHeader,
): Promise<Pick<MergeSource, 'checkout' | 'git' | 'target' | 'folder'>> {
  const started = realPathOf(origin ?? folder);
  const repositoryOf = (path: string): Promise<string | undefined> =>
    openHostGit(path, env).tryRead('rev-parse', '--path-format=absolute', '--git-common-dir');
  const repository = await repositoryOf(here);
  if (!repository || !statOf(started) || repository !== (await repositoryOf(started)))
    throw new UsageError(`Run ${id} belongs to the repository in ${started}. Merge it from there.`);

  const checkout = findRepositoryTop(here);
  const git = openHostGit(checkout, env);
  const target = await readCurrentBranch(git);
  if (!target) throw new UsageError('HEAD is detached. Switch to the branch that is to get the work.');
  const inCheckout = join(checkout, relative(findRepositoryTop(started), started));
  if (!statOf(inCheckout))
    throw new UsageError(`Run ${id} was started in a directory that ${target} lacks: ${inCheckout}.`);
  return { checkout, git, target, folder: inCheckout };
}
