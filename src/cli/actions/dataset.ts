// `dataset`: prints checked runs as training data, either the successes or pairs of a success and a failure.

import { eventsAfter, type RunHeader } from '../../core/journal.ts';
import { maskStrings } from '../../core/secrets/masker.ts';
import { hasPassed } from '../../core/state.ts';
import { trialsOf } from '../../drivers/eval/contract.ts';
import { findRun, listRunsInFolder, readRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { StorageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { pluralize } from '../../util/text.ts';
import {
  buildPreferencePair,
  buildTrainingExamples,
  type PreferenceSide,
  type TrainingExample,
} from '../../views/training.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { openAppWithCluster } from '../open-app.ts';
import { printJson, printStderr } from '../output.ts';

interface Episode {
  header: RunHeader;
  isSuccess: boolean;
  /** The same for runs that were given the same task, prompt and tools. */
  problemKey: string;
}

/** The run and, under a driver, its child runs. An eval's `verdict` on a trial overrides the run's own check. */
async function loadEpisodes(
  app: AppContext,
  header: RunHeader,
  verdict?: { task: string; isSuccess: boolean },
): Promise<Episode[]> {
  const state = await readRun(app, header, (run) => run.state);
  const { task, system, tools, usesModelLoop, ending, terms } = state;
  const trials = new Map(Object.values(trialsOf(state)).map((trial) => [trial.run, trial]));
  let isSuccess = verdict?.isSuccess;
  if (!verdict && ending && !terms?.apart) isSuccess = hasPassed(state, ending);
  const problemKey = digestOf(JSON.stringify([verdict?.task ?? header.origin ?? header.folder, task, system, tools]));
  // A run that was cut short while its work happened to pass is no example of finishing.
  const passedUnfinished = isSuccess && ending?.outcome !== 'done';
  const episodes: Episode[] = [];
  if (isSuccess !== undefined && state.steps > 0 && !passedUnfinished) episodes.push({ header, isSuccess, problemKey });
  if (usesModelLoop) return episodes;
  for (const { id } of Object.values(state.children)) {
    const child = await app.journal.find(id);
    const trial = trials.get(id);
    const isJudged = trial?.status === 'passed' || trial?.status === 'failed';
    const judged = isJudged ? { task: trial.task, isSuccess: trial.status === 'passed' } : undefined;
    if (child) episodes.push(...(await loadEpisodes(app, child, judged)));
  }
  return episodes;
}

function selectRuns(app: AppContext, names: string[], all?: boolean): Promise<RunHeader[]> {
  if (names.length) return Promise.all(names.map((name) => findRun(app, name)));
  return all ? app.journal.list() : listRunsInFolder(app);
}

export async function datasetCommand(names: string[], flags: { format: string; all?: boolean }): Promise<void> {
  const app = await openAppWithCluster();
  const headers = await selectRuns(app, names, flags.all);
  const found = new Map<string, Episode>();
  for (const header of headers) {
    const episodes = await loadEpisodes(app, header).catch((error) => {
      if (!(error instanceof StorageError)) throw error;
      printStderr(`Run ${header.id} is left out: ${error.message}`);
      return [];
    });
    for (const episode of episodes) found.set(episode.header.id, episode);
  }

  const loadExamples = ({ header }: Episode): Promise<TrainingExample[]> =>
    readRun(app, header, ({ reader }) => buildTrainingExamples(eventsAfter(reader, 0)));
  /** Only a run that makes exactly one example can be a side of a pair. */
  async function loadSide(episode: Episode | undefined): Promise<PreferenceSide | undefined> {
    const [example, ...later] = episode ? await loadExamples(episode) : [];
    return episode && example && !later.length ? { folder: episode.header.folder, example } : undefined;
  }
  const failures = new Map<string, Episode[]>();
  for (const each of found.values())
    if (!each.isSuccess) failures.set(each.problemKey, [...(failures.get(each.problemKey) ?? []), each]);
  async function loadPairs(success: Episode): Promise<object[]> {
    const rejected = await loadSide(failures.get(success.problemKey)?.pop());
    if (!rejected) return [];
    const chosen = await loadSide(success);
    const pair = chosen ? buildPreferencePair(chosen, rejected) : undefined;
    return pair ? [pair] : [];
  }

  const successes = [...found.values()].filter(({ isSuccess }) => isSuccess);
  let lines = 0;
  for (const success of successes) {
    // Secrets that have become known since the run are masked too.
    const folder = success.header.origin ?? success.header.folder;
    if (statOf(folder)) app.masker.scan(folder);
    const records = flags.format === 'chat' ? await loadExamples(success) : await loadPairs(success);
    for (const line of records) {
      printJson(maskStrings(line, app.masker.all));
      lines++;
    }
  }
  const what = pluralize(lines, flags.format === 'chat' ? 'example' : 'pair');
  printStderr(
    `${what}, from ${pluralize(successes.length, 'checked success', 'checked successes')} and ${pluralize(found.size - successes.length, 'failure')}.`,
  );
}
