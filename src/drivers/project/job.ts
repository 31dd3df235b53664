// What the parts of a project share while a process drives it.
import { basename } from 'node:path';
import { notice } from '../../core/events.ts';
import { gitIn, type Mark, type Repository } from '../../workspace/git/repository.ts';
import type { JobContext } from '../settings.ts';
import { entered } from './events.ts';
import { LIST, PROGRESS, pathOf, writeFiles } from './files.ts';
import type { ProjectState } from './state.ts';

export interface Job extends JobContext<ProjectState> {
  git: Repository;
  /** Have the workspace alone. Once one turn has thrown, it may be in any state, and so all later ones throw. */
  inRoot<T>(work: () => Promise<T>): Promise<T>;
  /** The files have not changed since they last passed a check. */
  isSound: boolean;
}

export function jobOf(context: JobContext<ProjectState>): Job {
  let last: Promise<unknown> = Promise.resolve();
  function inRoot<T>(work: () => Promise<T>): Promise<T> {
    const turn = last.then(work);
    last = turn;
    return turn;
  }
  return { ...context, git: gitIn(context.host, context.run.id), inRoot, isSound: false };
}

/** Note how things stand, unless that was done before a break. */
export async function enter({ own, host, git }: Job, key: string): Promise<Mark> {
  const mark = own.inRoot?.mark ?? (await git.mark());
  if (!own.inRoot) await host.record(entered({ key, mark }));
  return mark;
}

export async function commit(job: Job, mark: Mark, key: string, message: string): Promise<void> {
  const names = [LIST, PROGRESS].map((name) => basename(pathOf(job.run.folder, name)));
  await writeFiles(job);
  const kept = await job.git.commit(mark, message, names, `before-${key}`);
  if (kept)
    await job.host.record(
      notice(`The commit changes files that had uncommitted changes. They are kept as they were on ${kept}.`),
    );
}
