// `export`: prints a run and its child runs as JSON lines, an ATIF trajectory or an HTML page, or its report as Markdown.

import { eventsAfter, type RunHeader } from '../../core/journal.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import type { JsonObject } from '../../util/json.ts';
import { version } from '../../util/version.ts';
import { buildTrajectory } from '../../views/atif.ts';
import { formatMarkdownReport } from '../../views/markdown-report.ts';
import { openAppWithCluster } from '../open-app.ts';
import { print, printJson, printRaw } from '../output.ts';

export async function exportCommand(name: string, { format }: { format: string }): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  if (format === 'atif') printJson(await loadTrajectory(app, header));
  else if (format === 'markdown') print(await loadMarkdown(app, header));
  else if (format === 'html') {
    const { exportRunPage } = await import('../../inspector/export.ts');
    printRaw(await exportRunPage(app, header));
  } else await printEvents(app, header);
}

const loadMarkdown = (app: AppContext, header: RunHeader): Promise<string> =>
  readRun(app, header, async ({ state, features, isLive, total }) =>
    formatMarkdownReport(state, features, isLive, await total()),
  );

const loadTrajectory = (app: AppContext, header: RunHeader): Promise<JsonObject> =>
  readRun(app, header, async ({ reader, state, total }) =>
    buildTrajectory({
      state,
      version,
      total: await total(),
      events: eventsAfter(reader, 0),
      child: (id) => app.journal.find(id).then((child) => child && loadTrajectory(app, child)),
    }),
  );

/** Prints the run's own events, and then those of each child run. */
const printEvents = (app: AppContext, header: RunHeader): Promise<void> =>
  readRun(app, header, async ({ reader, state }) => {
    for await (const event of eventsAfter(reader, 0)) printJson({ run: header.id, ...event });
    for (const { id } of Object.values(state.children)) {
      const child = await app.journal.find(id);
      if (child) await printEvents(app, child);
    }
  });
