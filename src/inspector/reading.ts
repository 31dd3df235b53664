// Reads runs for the inspector's page. Only a small row for each step and periodic state checkpoints stay in memory.

import type { RunEvent } from '../core/events.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { maskFileText, settingsFileKind } from '../core/secrets/settings-files.ts';
import { isFileChange } from '../core/snapshots.ts';
import { applyEvent, emptyState, type RunState } from '../core/state.ts';
import { findPendingApproval, readRun, type StoredRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { statOf } from '../util/paths.ts';
import { buildStepDetail, createRowBuilder, type StepRow } from '../views/outline.ts';
import {
  buildOverview,
  type ChildRunRow,
  type InspectorStep,
  type RunOverview,
  runStatusOf,
} from '../views/overview.ts';
import { groupBySteps } from '../views/step.ts';
import { formatReadablePatch } from '../workspace/snapshots/patch.ts';

const MAX_PATCH_CHARS = 300_000;
const MAX_PATCH_FILES = 200;
const MAX_IMAGE_BYTES = 2e6;
const MAX_NOTES = 1000;
const EVENTS_PER_CHECKPOINT = 3000;

export interface RunOutline {
  /** A copy of the latest checkpoint that satisfies `isEarly`, to apply later events to. */
  stateBefore(isEarly: (state: RunState) => boolean): RunState;
  /** Reads the events that were added since the last call, and returns all rows. */
  follow(run: StoredRun): Promise<StepRow[]>;
}

export function createOutline(): RunOutline {
  const rows: StepRow[] = [];
  const add = createRowBuilder(rows);
  const state = emptyState();
  const checkpoints: RunState[] = [];
  return {
    stateBefore: (isEarly) => structuredClone(checkpoints.findLast(isEarly) ?? emptyState()),
    async follow({ reader }) {
      for await (const event of eventsAfter(reader, state.seq)) {
        // Two requests may be reading at once.
        if (event.seq <= state.seq) continue;
        add(event);
        applyEvent(state, event);
        if (event.seq % EVENTS_PER_CHECKPOINT === 0) checkpoints.push(structuredClone(state));
      }
      return rows;
    },
  };
}

export async function loadOverview(
  app: AppContext,
  { state, features, isLive, total }: StoredRun,
  rows: StepRow[],
): Promise<RunOverview> {
  const overview = buildOverview(state, features, isLive, await total());
  // A queue can have many questions, each of which is on its task's page.
  const mayAsk = (isLive || state.ending?.cause === 'approval') && !overview.tasks;
  return {
    ...overview,
    question: mayAsk ? await findPendingApproval(app, state) : undefined,
    rows,
    branches: await loadChildRows(app, state, 0),
  };
}

async function loadChildRows(app: AppContext, { children }: Readonly<RunState>, depth: number): Promise<ChildRunRow[]> {
  const branches: ChildRunRow[] = [];
  for (const { id, label, ending, spend } of Object.values(children)) {
    // A finished child with no children of its own is fully described by its parent's state.
    const header = spend?.runs === 1 ? undefined : await app.journal.find(id);
    const child = header && (await readRun(app, header, async (run) => ({ ...run, spend: await run.total() })));
    const standing = runStatusOf(ending ?? child?.state.ending ?? { outcome: child?.isLive ? 'running' : 'crashed' });
    const { steps = 0, cost } = child?.spend ?? spend ?? {};
    branches.push(
      { id, label, depth, standing, steps, cost },
      ...(child ? await loadChildRows(app, child.state, depth + 1) : []),
    );
  }
  return branches;
}

/** Returns a function that loads all that the page shows of a step. It reads the step's events unless they are given. */
export function createStepReader(
  app: AppContext,
  header: RunHeader,
  { reader, state, features }: StoredRun,
): (row: StepRow, events?: RunEvent[]) => Promise<InspectorStep> {
  const { outputs } = reader;
  const snapshots = openRunSnapshots(app, header, reader, settingsOf(state));
  if (statOf(header.folder)) app.masker.scan(header.folder);
  const snapshotsByStep = new Map<number, number[]>();
  for (const { step, by, number } of snapshots.list())
    if (by === 'run' && step) snapshotsByStep.set(step, [...(snapshotsByStep.get(step) ?? []), number]);

  return async ({ step, seq, call }, given) => {
    const events = given ?? (await groupBySteps(eventsAfter(reader, seq - 1)).next()).value ?? [];
    const detail = buildStepDetail(events, call, features);
    const changes = (snapshotsByStep.get(state.readsMessages ? step : 1) ?? [])
      .flatMap((number) => snapshots.changesIn(number))
      .filter(isFileChange);
    const patches = changes
      .slice(0, MAX_PATCH_FILES)
      .map((change) =>
        settingsFileKind(change.path) === 'secrets'
          ? `diff --git a/${change.path} b/${change.path}\n… It may hold secrets, so only "longrein diff" shows it.\n`
          : maskFileText(change.path, formatReadablePatch(change, snapshots)),
      )
      .join('');
    const isTruncated = patches.length > MAX_PATCH_CHARS || changes.length > MAX_PATCH_FILES;
    const patch =
      app.masker.all(patches).slice(0, MAX_PATCH_CHARS) + (isTruncated ? '\n… "longrein diff" has the rest.' : '');

    const pictures: InspectorStep['pictures'] = {};
    const messages = detail.notes.filter((note) => note.kind === 'message');
    for (const { ref, mediaType } of [...detail.calls, ...messages].flatMap(({ images = [] }) => images)) {
      if (outputs.size(ref) > MAX_IMAGE_BYTES) continue;
      const bytes = await outputs.load(ref);
      if (bytes) pictures[ref] = `data:${mediaType};base64,${Buffer.from(bytes).toString('base64')}`;
    }
    const notes = detail.notes
      .slice(-MAX_NOTES)
      .map((note) =>
        note.kind === 'line' && note.ref ? { ...note, output: outputs.excerpt(note.ref, { limit: 4000 }) } : note,
      );
    return { ...detail, notes, patch, pictures };
  };
}
