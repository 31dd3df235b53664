// Reading runs for a page. Only a small row for each step, and a state now and then, stays in memory.

import type { RunEvent } from '../core/events.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { maskFileText, settingsFileKind } from '../core/secrets/settings-files.ts';
import { isOfFile } from '../core/snapshots.ts';
import { applyEvent, emptyState, type RunState } from '../core/state.ts';
import { questionOf, readRun, type StoredRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { statOf } from '../util/paths.ts';
import { detailOf, outlineInto, type Row } from '../views/outline.ts';
import { type Branch, type Overview, overviewOf, type Step, standingIn } from '../views/overview.ts';
import { stepsIn } from '../views/step.ts';
import { patchOf } from '../workspace/snapshots/patch.ts';

const LONGEST_PATCH = 300_000;
const MOST_FILES = 200;
const LARGEST_PICTURE = 2e6;
const MOST_NOTES = 1000;
const EVENTS_BETWEEN_STATES = 3000;

export interface Outline {
  /** A copy of the latest state that was kept and `isEarly` enough, to go on folding from. */
  stateBefore(isEarly: (state: RunState) => boolean): RunState;
  /** Takes in what has been added to the journal. */
  follow(run: StoredRun): Promise<Row[]>;
}

export function createOutline(): Outline {
  const rows: Row[] = [];
  const add = outlineInto(rows);
  const state = emptyState();
  const kept: RunState[] = [];
  return {
    stateBefore: (isEarly) => structuredClone(kept.findLast(isEarly) ?? emptyState()),
    async follow({ reader }) {
      for await (const event of eventsAfter(reader, state.seq)) {
        // Two requests may be reading at once.
        if (event.seq <= state.seq) continue;
        add(event);
        applyEvent(state, event);
        if (event.seq % EVENTS_BETWEEN_STATES === 0) kept.push(structuredClone(state));
      }
      return rows;
    },
  };
}

export async function overviewFor(
  app: AppContext,
  { state, features, isLive, total }: StoredRun,
  rows: Row[],
): Promise<Overview> {
  const question = isLive || state.ending?.cause === 'approval' ? await questionOf(app, state) : undefined;
  return {
    ...overviewOf(state, features, isLive, await total()),
    question,
    rows,
    branches: await branchesOf(app, state, 0),
  };
}

async function branchesOf(app: AppContext, { children }: Readonly<RunState>, depth: number): Promise<Branch[]> {
  const branches: Branch[] = [];
  for (const { id, label, ending, spend } of Object.values(children)) {
    const header = spend?.runs === 1 ? undefined : await app.journal.find(id);
    const child = header && (await readRun(app, header, async (run) => ({ ...run, spend: await run.total() })));
    const standing = standingIn(ending ?? child?.state.ending ?? { outcome: child?.isLive ? 'running' : 'crashed' });
    const { steps = 0, cost } = child?.spend ?? spend ?? {};
    branches.push(
      { id, label, depth, standing, steps, cost },
      ...(child ? await branchesOf(app, child.state, depth + 1) : []),
    );
  }
  return branches;
}

/** Returns a function from a step's row, and its events, to all that is shown of it. */
export function stepReader(
  app: AppContext,
  header: RunHeader,
  { reader, state, features }: StoredRun,
): (row: Row, events?: RunEvent[]) => Promise<Step> {
  const { outputs } = reader;
  const snapshots = openRunSnapshots(app, header, reader, settingsOf(state));
  if (statOf(header.folder)) app.masker.scan(header.folder);
  const numbers = new Map<number, number[]>();
  for (const { step, by, number } of snapshots.list())
    if (by === 'run' && step) numbers.set(step, [...(numbers.get(step) ?? []), number]);

  return async ({ step, seq, call }, given) => {
    const events = given ?? (await stepsIn(eventsAfter(reader, seq - 1)).next()).value ?? [];
    const detail = detailOf(events, call, features);
    const changes = (numbers.get(state.readsMessages ? step : 1) ?? [])
      .flatMap((number) => snapshots.changesIn(number))
      .filter(isOfFile);
    const patches = changes
      .slice(0, MOST_FILES)
      .map((change) =>
        settingsFileKind(change.path) === 'secrets'
          ? `diff --git a/${change.path} b/${change.path}\n… It may hold secrets, so only "longrein diff" shows it.\n`
          : maskFileText(change.path, patchOf(change, snapshots).toString()),
      )
      .join('');
    const isCut = patches.length > LONGEST_PATCH || changes.length > MOST_FILES;
    const patch = app.masker.all(patches).slice(0, LONGEST_PATCH) + (isCut ? '\n… "longrein diff" has the rest.' : '');

    const pictures: Step['pictures'] = {};
    for (const { ref, mediaType } of detail.calls.flatMap(({ images = [] }) => images)) {
      const bytes = outputs.size(ref) <= LARGEST_PICTURE && (await outputs.load(ref));
      if (bytes) pictures[ref] = `data:${mediaType};base64,${Buffer.from(bytes).toString('base64')}`;
    }
    const notes = detail.notes
      .slice(-MOST_NOTES)
      .map((note) =>
        note.kind === 'line' && note.ref ? { ...note, output: outputs.excerpt(note.ref, { limit: 4000 }) } : note,
      );
    return { ...detail, notes, patch, pictures };
  };
}
