// `runs` and `show`: list stored runs, and print what one did.

import { eventsAfter, type RunHeader } from '../../core/journal.ts';
import { findRun, listRunsInFolder, readRun, type StoredRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { StorageError, UsageError } from '../../util/errors.ts';
import { formatDollars, formatTable, oneLine, pluralize } from '../../util/text.ts';
import { buildAudit, formatAudit } from '../../views/audit.ts';
import { buildReport, formatReport, type Report } from '../../views/report.ts';
import { readStepText } from '../../views/step.ts';
import { createTimeline, totalsBeforeLastSteps } from '../../views/timeline.ts';
import { type ChildRunReader, formatRunTree } from '../../views/tree.ts';
import { parseWholeNumber } from '../flags.ts';
import { openAppWithCluster } from '../open-app.ts';
import { print, printJson, printStderr } from '../output.ts';

export async function runsCommand(flags: { all?: boolean; limit: string; json?: boolean }): Promise<void> {
  const app = await openAppWithCluster();
  const headers = flags.all ? await app.journal.list() : await listRunsInFolder(app);
  const limit = parseWholeNumber('--limit', flags.limit);
  const rows = [['RUN', 'STARTED', 'OUTCOME', 'STEPS', 'COST', ...(flags.all ? ['FOLDER'] : []), 'TASK']];
  for (const header of headers.slice(0, limit)) {
    const report = await loadReportOrError(app, header);
    if (flags.json) printJson(report);
    const { steps, cost, task } = 'task' in report ? report : { steps: '', cost: undefined, task: report.reason };
    const figures = [
      String(steps),
      cost === undefined ? '' : formatDollars(cost),
      ...(flags.all ? [header.folder] : []),
    ];
    rows.push([header.id, formatLocalTime(header.createdAt), report.outcome, ...figures, oneLine(task, 60)]);
  }
  if (!headers.length)
    printStderr(flags.all ? 'There are no runs yet.' : 'This folder has no runs. --all lists those of every folder.');
  else if (!flags.json) print(formatTable(rows));
  if (headers.length > limit) printStderr(`${headers.length - limit} older ones are left out. --limit shows more.`);
}

async function loadReportOrError(
  app: AppContext,
  header: RunHeader,
): Promise<Report | { id: string; outcome: 'unreadable'; reason: string }> {
  try {
    return await readRun(app, header, async ({ state, features, isLive, total }) =>
      buildReport(state, features, isLive, await total()),
    );
  } catch (error) {
    if (error instanceof StorageError || error instanceof UsageError)
      return { id: header.id, outcome: 'unreadable', reason: error.message };
    throw error;
  }
}

/** Formats a time as `2026-03-31 14:05`, in the local time zone. */
const formatLocalTime = (at: number): string =>
  new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');

export async function showCommand(
  name: string,
  flags: { step?: string; limit: string; json?: boolean; events?: boolean; audit?: boolean },
): Promise<void> {
  const app = await openAppWithCluster();
  await readRun(app, await findRun(app, name), async (run) => {
    const { reader, state, features, isLive } = run;
    if (flags.events) for await (const event of eventsAfter(reader, 0)) printJson(event);
    else if (flags.audit) {
      const actions = await buildAudit(eventsAfter(reader, 0));
      if (flags.json) actions.forEach(printJson);
      else print(formatAudit(actions));
    } else if (flags.json) printJson(buildReport(state, features, isLive, await run.total()));
    else if (flags.step === undefined) await showSteps(app, run, parseWholeNumber('--limit', flags.limit));
    else {
      const step = parseWholeNumber('--step', flags.step);
      if (step > state.steps) throw new UsageError(`Run ${state.id} has steps 0 to ${state.steps}.`);
      print(await readStepText(eventsAfter(reader, 0), step));
    }
  });
}

async function showSteps(app: AppContext, run: StoredRun, limit: number): Promise<void> {
  const { reader, state, features, isLive, total } = run;
  print(`Task: ${oneLine(state.task, 500)}\n`);
  const from = await totalsBeforeLastSteps(Math.max(limit, 1), reader, state);
  if (from.steps) print(`Left out: the first ${pluralize(from.steps, 'step')}. --limit shows more.`);
  const formatEvent = createTimeline(features, from.steps ? { ...state, ...from } : {});
  for await (const event of eventsAfter(reader, from.seq)) {
    const line = formatEvent(event);
    if (line && !event.type.startsWith('child.')) print(line);
  }
  const loadChild: ChildRunReader = async (id) => {
    const header = await app.journal.find(id);
    return header && readRun(app, header, async (child) => ({ ...child, total: await child.total() }));
  };
  const tree = await formatRunTree(state, loadChild);
  if (tree.length) print(`\n${state.id}\n${tree.join('\n')}`);
  if (state.answer) print(`\n${state.answer}`);
  print(`\n${formatReport(state, features, isLive, await total())}`);
}
