// Takes a snapshot at the start and after each step that may have changed files, while the model thinks. From them come
// the report's list of files, what a resumed run is told of the break, and `diff` and `rollback`.

import * as z from 'zod';
import { type Draft, message, notice } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature, type Feature } from '../../core/feature.ts';
import {
  type ChangeKind,
  type FileChange,
  isOfFile,
  isTooLarge,
  kindOf,
  type Snapshots,
} from '../../core/snapshots.ts';
import { lastStepOf } from '../../core/state.ts';
import { count, listed } from '../../core/text.ts';
import type { Workspace } from '../../core/workspace.ts';
import { MOST_PATHS } from '../../workspace/snapshots/tracker.ts';
import { digestOf } from '../../workspace/text-file.ts';

const TOO_MANY = `the workspace has over ${count(MOST_PATHS, 'file or folder', 'files and folders')} that are not ignored`;

const SENT_AFTER_MS = 25;

const began = defineEvent('changes/began', z.object({ isFollowed: z.boolean() }));
const lost = defineEvent(
  'changes/lost',
  z.object({ kept: z.number(), from: z.number(), to: z.number() }),
  ({ kept, from, to }) =>
    `The snapshots from step ${from} to ${to} are missing or damaged, so there is no going back to those steps.` +
    (kept ? '' : ' Protected files are protected as they are now: look at what has become of them.'),
);
export const rolledBack = defineEvent(
  'changes/rolled-back',
  z.object({ to: z.string(), files: z.number(), names: z.string() }),
  ({ to, files }) => `The user rolled ${count(files, 'file')} back to ${to}.`,
);

export interface Own {
  isFollowed?: boolean;
  /** Each file that differs from the start: how, and a digest of what it was. */
  changes: Record<string, { how: ChangeKind; was: string }>;
  /** The last step that may have changed files. */
  actedAt: number;
  /** The number of the last snapshot that the journal has. */
  reported: number;
  /** The steps whose snapshots were lost: from the first, and before the second. */
  gaps?: [number, number][];
  isAtWork?: boolean;
  lastAt: number;
  /** Until the model is next asked: when the run last stopped, and where the user has taken the files since. */
  stoppedAt?: number;
  rolledBackTo?: string;
}

const short = (thing: string | undefined): string => (thing ? digestOf(thing).slice(0, 8) : '');

/** The events for the snapshots after number `reported`. They come from the store, so a crash cannot lose one. */
export function newsAfter(snapshots: Snapshots, reported: number): Draft[] {
  // At step 0 it is the check that has changed the files.
  const ours = snapshots
    .list()
    .slice(reported + 1)
    .filter(({ step, by }) => step > 0 && by !== 'outside');
  return ours.flatMap(({ number: snapshot, step }) => {
    const changes = snapshots.changesIn(snapshot);
    const files = changes
      .filter(isOfFile)
      .map(({ path, before, after }) => ({ path, before: short(before), after: short(after) }));
    const large = changes.filter(({ before, after }) => isTooLarge(after) && !isTooLarge(before));
    return [{ type: 'files.changed' as const, step, snapshot, files }, ...uncovered(large.map(({ path }) => path))];
  });
}

const uncovered = (paths: string[]): Draft[] =>
  paths.length
    ? [notice(`Undo does not cover these, for --snapshot-file-size or --snapshot-quota: ${listed(paths, 8)}`)]
    : [];

/**
 * Record what has changed since the run's last record, and return it. A run that was killed made no last snapshot: what
 * changed before it died is its own. So is whatever has gone, since bringing that back can lose nothing.
 */
export async function catchUp(
  { snapshots, diedAt = 0 }: Pick<Workspace, 'snapshots' | 'diedAt'>,
  own: Readonly<Own>,
  step: number,
): Promise<FileChange[]> {
  const ours = { step: own.actedAt, by: 'run' } as const;
  const lastAt = own.stoppedAt ?? own.lastAt;
  if (own.isAtWork) await snapshots.take(ours, { upTo: lastAt });
  const late = own.isAtWork ? await snapshots.take(ours, { upTo: Math.max(lastAt, diedAt), withDeletions: true }) : [];
  return [...(late ?? []), ...((await snapshots.take({ step, by: 'outside' })) ?? [])].filter(isOfFile);
}

/** Go on from the last whole snapshot. All that has changed since counts as the run's, so that the check stays protected. */
async function passOverDamage({ own, run, host }: Context<Own>): Promise<void> {
  const { snapshots } = host.workspace;
  const kept = snapshots.sound();
  if (kept > own.reported && kept === snapshots.list().length) return;
  const [last, step] = [snapshots.list()[kept - 1], lastStepOf(run)];
  await host.record(lost({ kept, from: last ? Math.max(1, last.step) : 0, to: step }));
  snapshots.keepFirst(kept);
  await snapshots.take({ step: kept ? step : 0, by: 'run' });
}

export function undo(): Feature {
  /** The snapshot under way. It must be finished before anything more may change a file. */
  let taking: Promise<Draft[]> = Promise.resolve([]);
  let takenAt: number | undefined;
  /** The first one starts processes and reads every file, so it lets the first request go ahead, unless it is waited for. */
  let release = (): void => {};

  function begin(next: () => Promise<Draft[]>): void {
    taking = taking.then(async (events) => [...events, ...(await next())]);
    taking.catch(() => {}); // It is thrown where it is waited for.
  }

  async function settle({ own, host }: Context<Own>): Promise<{ events: Draft[] }> {
    const waited = taking;
    release();
    // Children start side by side: the first gets the events, and all wait.
    taking = waited.then(
      () => [],
      () => [],
    );
    return { events: [...(await waited), ...newsAfter(host.workspace.snapshots, own.reported)] };
  }

  function snapshot({ run, host }: Context<Own>, isThorough = false): void {
    const step = lastStepOf(run);
    takenAt = step;
    begin(() => host.workspace.snapshots.take({ step, by: 'run' }, { isThorough }).then(() => []));
  }

  return defineFeature<Own>({
    name: 'changes',
    events: [began, lost, rolledBack],
    initial: { changes: {}, actedAt: 0, reported: 0, lastAt: 0 },

    reduce(own, event, run) {
      if (began.is(event)) own.isFollowed = event.data.isFollowed;
      if (lost.is(event)) {
        const { kept, from, to } = event.data;
        Object.assign(own, { reported: Math.max(0, kept - 1), gaps: [...(own.gaps ?? []), [from, to]] });
      }
      if (rolledBack.is(event))
        Object.assign(own, {
          rolledBackTo: `${event.data.to} (${event.data.names || 'none differed'})`,
          isAtWork: false,
        });
      for (const { path, before, after } of event.type === 'files.changed' ? event.files : []) {
        const was = own.changes[`/${path}`]?.was ?? before;
        if (was === after) delete own.changes[`/${path}`];
        else own.changes[`/${path}`] = { was, how: kindOf({ path, before: was, after }) };
      }
      if (event.type === 'files.changed') own.reported = event.snapshot;
      const isActing =
        (event.type === 'tool.started' && !event.readOnly) ||
        event.type === 'child.started' ||
        (event.type === 'command.started' && event.by === run.program);
      if (isActing) Object.assign(own, { actedAt: lastStepOf(run), isAtWork: true });
      // With the disk full there may have been no last snapshot, as after a kill.
      if (event.type === 'run.ended' && event.cause !== 'storage') own.isAtWork = false;
      if (event.type === 'run.resumed') own.stoppedAt ??= own.lastAt;
      if (event.type === 'model.asked' || (isActing && run.program))
        Object.assign(own, { stoppedAt: undefined, rolledBackTo: undefined });
      own.lastAt = event.at;
      return own;
    },

    async onStart(context) {
      const { own, run } = context;
      const { workspace } = context.host;
      const { snapshots } = workspace;
      if (own.isFollowed === false) return {};
      if (!own.isFollowed) {
        const released = new Promise<void>((resolve) => {
          release = resolve;
        });
        begin(async () => {
          await released;
          const all = await snapshots.take({ step: 0, by: 'run' });
          if (!all)
            return [
              began({ isFollowed: false }),
              notice(`There is no undo, and no list of changed files: ${TOO_MANY}.`),
            ];
          const ignored = snapshots
            .ignored()
            .map(({ path }) => path)
            .sort((a, b) => a.length - b.length);
          const leftOut = ignored.length ? [notice(`Undo does not cover what is ignored: ${listed(ignored, 6)}`)] : [];
          return [
            began({ isFollowed: true }),
            ...leftOut,
            ...uncovered(all.filter(({ after }) => isTooLarge(after)).map(({ path }) => path)),
          ];
        });
        return {};
      }
      await passOverDamage(context);
      const changes = await catchUp(workspace, own, lastStepOf(run));
      // A program has no model to tell, and most of them are its children's work.
      const meanwhile = run.program ? [] : changes;
      const events = newsAfter(snapshots, own.reported);
      const names = listed(
        meanwhile.map((change) => (kindOf(change) === 'modified' ? change.path : `${change.path} (${kindOf(change)})`)),
        30,
      );
      if (own.rolledBackTo)
        events.push(message('changes', `The user has rolled the files back to ${own.rolledBackTo}. Read them again.`));
      if (!meanwhile.length) return { events };
      const told = message(
        'changes',
        `Changed on disk during the break or an interrupted call, so read them again: ${names}`,
      );
      return { events: [...events, told, notice(`Changed on disk since the run stopped: ${names}`)] };
    },

    // A command of the harness's own, such as the check, may write too; in a model's run, one without a label only looks.
    beforeAct: (context, act) =>
      act.kind !== 'ask' && (act.label || context.run.program) ? settle(context) : undefined,

    // Background jobs and checks change files at any step, and a look costs little.
    beforeModel(context) {
      if (takenAt === undefined) setTimeout(release, SENT_AFTER_MS);
      if (takenAt !== context.run.steps) snapshot(context);
      return { events: newsAfter(context.host.workspace.snapshots, context.own.reported) };
    },

    beforeTool: (context, { readOnly }) => (readOnly ? undefined : settle(context)),
    beforeEnd: settle,

    onClose(context) {
      snapshot(context, context.own.actedAt > 0);
      return settle(context);
    },

    report({ isFollowed, changes, isAtWork }) {
      if (isFollowed === undefined) return undefined;
      if (isFollowed === false) return { label: 'Files', text: `not followed: ${TOO_MANY}`, value: null };
      const value = Object.entries(changes).map(([key, { how }]) => ({ path: key.slice(1), change: how }));
      const names = value.map(({ path, change }) => (change === 'modified' ? path : `${path} (${change})`));
      const text = names.length ? `${names.length} changed: ${listed(names, 12)}` : 'none changed';
      return { label: 'Files', text: isAtWork ? `${text}, when last looked at` : text, value };
    },
  });
}
