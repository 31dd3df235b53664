// Exports a run and its descendants as one self-contained HTML page.

import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { ExportedRuns, InspectorStep } from '../views/overview.ts';
import { groupBySteps } from '../views/step.ts';
import { renderPage } from './page.ts';
import { createOutline, createStepReader, loadOverview } from './reading.ts';

export async function exportRunPage(app: AppContext, header: RunHeader): Promise<string> {
  const top = await readForExport(app, header);
  const runs = [top];
  for (const { id } of top.overview.branches) {
    const child = await app.journal.find(id);
    if (child) runs.push(await readForExport(app, child));
  }
  return renderPage(runs);
}

const readForExport = (app: AppContext, header: RunHeader): Promise<ExportedRuns[number]> =>
  readRun(app, header, async (run) => {
    const rows = await createOutline().follow(run);
    await run.reader.fetch?.();
    const read = createStepReader(app, header, run);
    const steps: InspectorStep[] = [];
    for await (const events of groupBySteps(eventsAfter(run.reader, 0))) {
      const row = rows[steps.length];
      if (row) steps.push(await read(row, events));
    }
    return { overview: await loadOverview(app, run, rows), steps };
  });
