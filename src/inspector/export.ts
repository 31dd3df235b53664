// Exports a run and its descendants as one self-contained HTML page.

import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { ExportedRuns, InspectorStep } from '../views/overview.ts';
import { groupBySteps } from '../views/step.ts';
import { readChanges } from './changes.ts';
import { readOutputPage } from './outputs.ts';
import { renderPage } from './page.ts';
import { createOutline, loadStep } from './reading.ts';
import { loadOverview } from './status.ts';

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
    const overview = { ...(await loadOverview(app, header, run)), rows };
    return readChanges(app, header, run, async (changes) => {
      const steps: InspectorStep[] = [];
      for await (const events of groupBySteps(eventsAfter(run.reader, 0))) {
        const row = rows[steps.length];
        if (row) steps.push(await loadStep(run, changes, row, { events }));
      }
      const { checkRef } = overview;
      const outputs = checkRef ? { [checkRef]: readOutputPage(run.reader.outputs, checkRef) } : {};
      return { overview, steps, files: await changes.diffs(), outputs };
    });
  });
