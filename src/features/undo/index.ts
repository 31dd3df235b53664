import type { Draft } from '../../core/events.ts';
import { type Context, defineFeature, type Feature } from '../../core/feature.ts';
import { lastStepOf } from '../../core/state.ts';
import { listed } from '../../core/text.ts';
import { afterBreak, newsAfter, TOO_MANY, takeFirst } from './news.ts';
import { began, initial, lost, type Own, reduce, rolledBack } from './state.ts';

const SENT_AFTER_MS = 25;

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
    initial,
    reduce,

    async onStart(context) {
      const { own, host } = context;
      if (own.isFollowed) return { events: await afterBreak(context) };
      if (own.isFollowed === false) return {};
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      begin(() => released.then(() => takeFirst(host.workspace.snapshots)));
      return {};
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
