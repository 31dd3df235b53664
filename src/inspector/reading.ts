// Reads runs for the inspector's page. Only a small row for each step and periodic state checkpoints stay in memory.

import type { RunEvent } from '../core/events.ts';
import { eventsAfter } from '../core/journal.ts';
import { applyEvent, emptyState, type RunState } from '../core/state.ts';
import type { StoredRun } from '../runs/runs.ts';
import { buildStepDetail, createRowBuilder, type StepNote, type StepRow } from '../views/outline.ts';
import type { InspectorStep } from '../views/overview.ts';
import { isAbout } from '../views/search.ts';
import { groupBySteps } from '../views/step.ts';
import type { ChangeReader } from './changes.ts';

const MAX_IMAGE_BYTES = 2e6;
const MAX_NOTES = 1000;
const MAX_EXCERPT_BYTES = 4000;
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

/**
 * Loads all that the page shows of a step. It reads the step's `events` unless they are given. With `node`, the notes are
 * only those about that node of a graph.
 */
export async function loadStep(
  { reader, features }: StoredRun,
  changes: ChangeReader,
  { step, seq, call }: StepRow,
  { events, node }: { events?: RunEvent[]; node?: string },
): Promise<InspectorStep> {
  const { outputs } = reader;
  const stepEvents = events ?? (await groupBySteps(eventsAfter(reader, seq - 1)).next()).value ?? [];
  const detail = buildStepDetail(stepEvents, call, features);

  const pictures: InspectorStep['pictures'] = {};
  const messages = detail.notes.filter((note) => note.kind === 'message');
  for (const { ref, mediaType } of [...detail.calls, ...messages].flatMap(({ images = [] }) => images)) {
    if (outputs.size(ref) > MAX_IMAGE_BYTES) continue;
    const bytes = await outputs.load(ref);
    if (bytes) pictures[ref] = `data:${mediaType};base64,${Buffer.from(bytes).toString('base64')}`;
  }

  const withOutput = (note: StepNote): StepNote =>
    note.kind === 'command' ? { ...note, output: outputs.excerpt(note.ref, { limit: MAX_EXCERPT_BYTES }) } : note;
  const notes = node ? detail.notes.filter((note) => isAbout(note, node)) : detail.notes;
  return {
    ...detail,
    notes: notes.slice(-MAX_NOTES).map(withOutput),
    earlierNotes: Math.max(0, notes.length - MAX_NOTES),
    files: node ? [] : await changes.diffs(step),
    pictures,
  };
}
