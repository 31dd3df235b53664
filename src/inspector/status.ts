// What the inspector says of a run as a whole. All of it is read from the journals, and none from the user's last click.

import type { RunHeader } from '../core/journal.ts';
import { changeKindOf } from '../core/snapshots.ts';
import type { RunState } from '../core/state.ts';
import { QUEUE_DRIVER, queueState } from '../drivers/queue/contract.ts';
import { buildTaskReports, describeTask, formatTaskFigures } from '../drivers/queue/report.ts';
import { undeliveredEvents } from '../features/steering/contract.ts';
import { formatChange } from '../features/undo/report.ts';
import { readRun, type StoredRun } from '../runs/runs.ts';
import { unsavedUntil } from '../runs/unsaved-changes.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { directionsIn } from '../runtime/tree-budget.ts';
import { formatList, oneLine } from '../util/text.ts';
import {
  buildOverview,
  type ChildRunRow,
  type InspectorQuestion,
  type RunOverview,
  type RunStatus,
  runStatusOf,
  type TaskRow,
} from '../views/overview.ts';
import { readChanges } from './changes.ts';
import { dueTaskRuns, findQuestions, isTreeCancelled } from './questions.ts';

const MAX_SHOWN_MESSAGES = 5;
const MAX_NAMED_FILES = 12;

type Status = Pick<RunOverview, 'standing' | 'reason' | 'questions'>;

/** A run's own ending does not tell that a run below it asks, nor that its question has been answered or closed. */
export async function loadStatus(app: AppContext, run: StoredRun, own: Omit<Status, 'questions'>): Promise<Status> {
  const { standing, reason } = own;
  const questions = await findQuestions(app, run);
  const open = questions.find(({ answer }) => !answer);
  if (open && (run.isLive || run.state.ending?.outcome === 'paused'))
    return { standing: 'approval', reason: `${open.asker ?? 'It'} wants to: ${open.what}`, questions };
  if (standing !== 'approval') return { standing, reason, questions };
  if (await isTreeCancelled(app, run.state))
    return { standing: 'cancelled', reason: 'It was waiting for an approval when its job was cancelled.', questions };
  if (!questions.length)
    return { standing: 'paused', reason: 'It paused at a question that is no longer open.', questions };
  return { standing: 'paused', reason: 'Its question has been answered, and it has not gone on yet.', questions };
}

/** The files of a killed run, which take a scan of its folder to find. `key` tells whether they are still current. */
export interface CrashedFilesCache {
  key?: string;
  files?: { path: string; change: ReturnType<typeof changeKindOf> }[];
}

export async function loadOverview(
  app: AppContext,
  header: RunHeader,
  run: StoredRun,
  cache: CrashedFilesCache = {},
): Promise<Omit<RunOverview, 'rows'>> {
  const { state, features, isLive } = run;
  const overview = buildOverview(state, features, isLive, await run.total());
  const status = await loadStatus(app, run, overview);
  const childStatus = createChildStatus(run, status);
  return {
    ...overview,
    ...status,
    ...(await withCrashedFiles(app, header, run, overview, cache)),
    messages: (await loadWaitingMessages(run)).slice(-MAX_SHOWN_MESSAGES).map((text) => oneLine(text, 300)),
    branches: await loadChildRows(app, state, childStatus),
    tasks: state.driver === QUEUE_DRIVER ? buildTaskRows(run, childStatus) : undefined,
  };
}

async function withCrashedFiles(
  app: AppContext,
  header: RunHeader,
  run: StoredRun,
  { findings, lines }: Pick<RunOverview, 'findings' | 'lines'>,
  cache: CrashedFilesCache,
): Promise<Pick<RunOverview, 'findings' | 'lines'>> {
  const until = unsavedUntil(header, run);
  if (until === undefined) return { findings, lines };
  const key = `${run.state.seq} ${until}`;
  if (cache.key !== key) {
    // Damaged snapshots must not hide the rest of the run. The tab of changes shows their error.
    const changes = await readChanges(app, header, run, ({ list }) => list()).catch(() => undefined);
    cache.files = changes?.map((change) => ({ path: change.path, change: changeKindOf(change) }));
    cache.key = key;
  }
  const { files } = cache;
  if (!files?.length) return { findings, lines };
  const text = `${files.length} changed: ${formatList(files.map(formatChange), MAX_NAMED_FILES)}`;
  return {
    findings: { ...findings, changes: files },
    lines: [{ name: 'changes', label: 'Files', text }, ...lines.filter(({ name }) => name !== 'changes')],
  };
}

/** For a run whose children do the work, these are the messages that each of them is given. */
async function loadWaitingMessages({ reader, state }: StoredRun): Promise<string[]> {
  if (!state.readsMessages) return state.ending?.outcome === 'done' ? [] : directionsIn(await reader.inbox(0));
  return (await undeliveredEvents(reader, state)).flatMap((event) => (event.type === 'message' ? event.text : []));
}

/** Corrects the status that is on record for a run below the one that is shown. */
type ChildStatus = (id: string, recorded: RunStatus) => RunStatus;

function createChildStatus({ state, isLive }: StoredRun, { standing, questions }: Status): ChildStatus {
  const due = isLive ? dueTaskRuns(state) : undefined;
  const isAtOrBelow = (id: string, { run }: InspectorQuestion): boolean => `${run}-`.startsWith(`${id}-`);
  return (id, recorded) => {
    const own = questions.filter((question) => isAtOrBelow(id, question));
    if (own.some(({ answer }) => !answer)) return 'approval';
    if (recorded !== 'approval') return recorded;
    if (standing === 'cancelled') return 'cancelled';
    return own.length || due?.has(id) ? 'paused' : recorded;
  };
}

async function loadChildRows(
  app: AppContext,
  { children }: Readonly<RunState>,
  childStatus: ChildStatus,
  depth = 0,
): Promise<ChildRunRow[]> {
  const branches: ChildRunRow[] = [];
  for (const { id, label, ending, spend } of Object.values(children)) {
    // A finished child with no children of its own is fully described by its parent's state.
    const header = spend?.runs === 1 ? undefined : await app.journal.find(id);
    const child = header && (await readRun(app, header, async (run) => ({ ...run, spend: await run.total() })));
    const recorded = runStatusOf(ending ?? child?.state.ending ?? { outcome: child?.isLive ? 'running' : 'crashed' });
    const { steps = 0, cost } = child?.spend ?? spend ?? {};
    branches.push(
      { id, label, depth, standing: childStatus(id, recorded), steps, cost },
      ...(child ? await loadChildRows(app, child.state, childStatus, depth + 1) : []),
    );
  }
  return branches;
}

function buildTaskRows({ state, isLive }: StoredRun, childStatus: ChildStatus): TaskRow[] {
  return buildTaskReports(queueState(state)).map((task) => {
    const { name, title, branch, run, outcome, cause } = task;
    const wasAsking = outcome === 'paused' && cause === 'approval';
    let status: TaskRow['status'] = isLive ? 'running' : 'interrupted';
    if (outcome !== 'begun') status = wasAsking ? childStatus(run ?? '', 'approval') : outcome;
    // The reason for such a pause is the question, which the page shows only while it is open.
    const lines = describeTask(wasAsking ? { ...task, reason: undefined } : task);
    return { name, title, branch, run, status, lines, figures: formatTaskFigures(task) };
  });
}
