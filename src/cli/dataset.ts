// `dataset`: checked runs as training data.

import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { masked } from '../core/secrets/masker.ts';
import { hasPassed } from '../core/state.ts';
import { trialsOf } from '../drivers/eval/contract.ts';
import { findRun, readRun, runsOfFolder } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { StorageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { count } from '../util/text.ts';
import { type Example, examplesOf, pairOf, type Side } from '../views/training.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import { openAppWithCluster } from './app.ts';
import { printJson, say } from './output.ts';

interface Episode {
  header: RunHeader;
  isSuccess: boolean;
  /** The same for runs that were given the same task, prompt and tools. */
  problem: string;
}

/** In an eval it is the tests that judge, whatever the run's own check said. */
async function episodesIn(
  app: AppContext,
  header: RunHeader,
  verdict?: { task: string; isSuccess: boolean },
): Promise<Episode[]> {
  const state = await readRun(app, header, (run) => run.state);
  const { task, system, tools, usesModelLoop, ending, terms } = state;
  const trials = new Map(Object.values(trialsOf(state)).map((trial) => [trial.run, trial]));
  const isSuccess = verdict?.isSuccess ?? (ending && !terms?.apart ? hasPassed(state, ending) : undefined);
  const problem = digestOf(JSON.stringify([verdict?.task ?? header.origin ?? header.folder, task, system, tools]));
  // A run that was cut short while its work happened to pass is no example of finishing.
  const isUsable = isSuccess !== undefined && state.steps > 0 && !(isSuccess && ending?.outcome !== 'done');
  const episodes = isUsable ? [{ header, isSuccess, problem }] : [];
  for (const { id } of usesModelLoop ? [] : Object.values(state.children)) {
    const [child, trial] = [await app.journal.find(id), trials.get(id)];
    const isJudged = trial?.status === 'passed' || trial?.status === 'failed';
    const judged = isJudged ? { task: trial.task, isSuccess: trial.status === 'passed' } : undefined;
    if (child) episodes.push(...(await episodesIn(app, child, judged)));
  }
  return episodes;
}

export async function datasetCommand(names: string[], flags: { format: string; all?: boolean }): Promise<void> {
  const app = await openAppWithCluster();
  const named = await Promise.all(names.map((name) => findRun(app, name)));
  const headers = names.length ? named : flags.all ? await app.journal.list() : await runsOfFolder(app);
  const found = new Map<string, Episode>();
  for (const header of headers) {
    const episodes = await episodesIn(app, header).catch((error) => {
      if (!(error instanceof StorageError)) throw error;
      say(`Run ${header.id} is left out: ${error.message}`);
      return [];
    });
    for (const episode of episodes) found.set(episode.header.id, episode);
  }

  const examples = ({ header }: Episode): Promise<Example[]> =>
    readRun(app, header, ({ reader }) => examplesOf(eventsAfter(reader, 0)));
  async function sideOf(episode: Episode | undefined): Promise<Side | undefined> {
    const [example, ...later] = episode ? await examples(episode) : [];
    return episode && example && !later.length ? { folder: episode.header.folder, example } : undefined;
  }
  const failures = new Map<string, Episode[]>();
  for (const each of found.values())
    if (!each.isSuccess) failures.set(each.problem, [...(failures.get(each.problem) ?? []), each]);
  async function pairs(success: Episode): Promise<object[]> {
    const rejected = await sideOf(failures.get(success.problem)?.pop());
    const chosen = rejected && (await sideOf(success));
    return [(chosen && pairOf(chosen, rejected)) ?? []].flat();
  }

  const successes = [...found.values()].filter(({ isSuccess }) => isSuccess);
  let lines = 0;
  for (const success of successes) {
    // Secrets that have become known since the run are masked too.
    const folder = success.header.origin ?? success.header.folder;
    if (statOf(folder)) app.masker.scan(folder);
    for (const line of await (flags.format === 'chat' ? examples : pairs)(success)) {
      printJson(masked(line, app.masker.all));
      lines++;
    }
  }
  const what = count(lines, flags.format === 'chat' ? 'example' : 'pair');
  say(
    `${what}, from ${count(successes.length, 'checked success', 'checked successes')} and ${count(found.size - successes.length, 'failure')}.`,
  );
}
