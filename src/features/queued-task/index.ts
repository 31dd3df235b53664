// The two ends of a run that does a task of a queue: it takes over the task's earlier work, and lists its files for the commit.
//
// The earlier work comes in only after the set-up and the first check, and counts as this run's. Otherwise a test that
// an earlier run had deleted, and been refused for, would be missing from the starting files and never be missed.

import * as z from 'zod';
import { ancestorDirs } from '../../checks/changes/work.ts';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature, stop } from '../../core/feature.ts';
import { findBaseline, isFolder, type Snapshots } from '../../core/snapshots.ts';
import { formatList } from '../../util/text.ts';
import { decodeBase64 } from '../../workspace/git/call-step.ts';
import { listWrittenFiles } from '../../workspace/git/commit.ts';
import { createGitStepRunner } from '../../workspace/git/repository.ts';
import { CARRY_OVER_CUT_SHORT, filesListed } from './contract.ts';

const carryingOver = defineEvent('queued-task/carry-over', z.enum(['begun', 'done']));

const carriedOverNote = (paths: string[]): string =>
  `The earlier work on this task is in place now, as the last commits, and is judged together with yours. It changes: ${formatList(paths, 40) || 'nothing'}. Whatever was said above about the check is from before that.`;

export const queuedTask = defineFeature<{ carryOver?: 'begun' | 'done' }>({
  name: 'queued-task',
  events: [carryingOver, filesListed],
  initial: {},
  closeTimeoutMs: Infinity,

  reduce: (own, event) => (carryingOver.is(event) ? { carryOver: event.data } : own),

  async onStart({ own, run, host }) {
    const earlierWork = run.terms?.queued?.earlierWork;
    if (!earlierWork || own.carryOver === 'done') return {};
    if (own.carryOver)
      return { verdict: stop(CARRY_OVER_CUT_SHORT, 'It was stopped while it took over the earlier work.') };

    const { root, snapshots } = host.workspace;
    await snapshots.take({ step: 0, by: 'run' });
    await host.record(carryingOver('begun'));
    const changed = await createGitStepRunner(host)(root, 'carry_over', [earlierWork]);
    await snapshots.take({ step: 1, by: 'run' }, { isThorough: true });
    const paths = decodeBase64(changed).split('\0').filter(Boolean);
    return { events: [carryingOver('done'), message('queued-task', carriedOverNote(paths))] };
  },

  async onClose({ run, host: { workspace } }) {
    if (!run.terms?.queued || !run.steps) return {};
    const written = await listWrittenFiles(workspace);
    return { events: [filesListed({ written, ignored: listIgnoredWork(workspace.snapshots) })] };
  },
});

/** The ignored files that the run has written, except where the set-up or the first check writes too: that is a build. */
function listIgnoredWork(snapshots: Snapshots): string[] {
  const baseline = findBaseline(snapshots)?.number ?? 0;
  const built = new Set<string>();
  const written = new Set<string>();
  for (const { number } of snapshots.list().slice(1)) {
    for (const { path, after, isIgnored } of snapshots.allChangesIn(number)) {
      if (!isIgnored) continue;
      if (number <= baseline) built.add(path);
      else if (after && !isFolder(after)) written.add(path);
      else written.delete(path);
    }
  }
  return [...written].filter((path) => ![path, ...ancestorDirs(path)].some((each) => built.has(each)));
}
