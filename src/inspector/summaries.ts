// A line for each run in the inspector's list.

import type { RunHeader } from '../core/journal.ts';
import { readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { messageOf } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';
import { buildOverview, type RunSummary } from '../views/overview.ts';
import { loadStatus } from './status.ts';

/** Returns a function that summarises a run. A run that has ended is read again only if its journal has grown. */
export function createSummarizer(app: AppContext): (header: RunHeader) => Promise<RunSummary> {
  const cache = new Map<string, { seq: number; summary: RunSummary }>();

  async function loadSummary(header: RunHeader): Promise<RunSummary> {
    const old = cache.get(header.id);
    if (old) {
      const reader = await app.journal.open(header);
      const newEvents = await reader.events(old.seq).finally(reader.close);
      if (!newEvents.length) return old.summary;
    }
    return readRun(app, header, async (run) => {
      const overview = buildOverview(run.state, run.features, run.isLive, await run.total());
      const { id, folder, task, model, steps, cost, elapsedMs, kind, at, seq } = overview;
      const { standing, reason, questions } = await loadStatus(app, run, overview);
      const summary = {
        id,
        folder: header.origin ?? folder,
        task: oneLine(task, 200),
        model,
        reason: oneLine(reason.split('\n')[0] ?? '', 300),
        steps,
        cost,
        elapsedMs,
        standing,
        kind,
        at,
      };
      // An answer changes the status without adding an event.
      if (run.state.ending && !questions.length) cache.set(id, { seq, summary });
      return summary;
    });
  }

  return (header) => loadSummary(header).catch((error) => unreadable(header, error));
}

const unreadable = ({ id, folder, createdAt }: RunHeader, error: unknown): RunSummary => ({
  id,
  folder,
  at: createdAt,
  standing: 'unreadable',
  reason: messageOf(error),
  kind: 'run',
  task: id,
  model: '',
  steps: 0,
  elapsedMs: 0,
});
