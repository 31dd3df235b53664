// Follows which files the run has changed, for its report, and tells a resumed run what changed while it was stopped.
import * as z from 'zod';
import { type Draft, message, notice } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature, type Feature } from '../../core/feature.ts';
import { parseJson } from '../../core/json.ts';
import { count, listed } from '../../core/text.ts';
import type { Survey } from '../../core/workspace.ts';
import { MOST_SURVEYED_FILES } from '../../workspace/survey.ts';
import { type Baseline, type Change, change, changedMeanwhile, newChanges } from './compare.ts';

const BASELINE = 'files-at-start';
/** After a survey, this many times its length passes before the next. */
const REST = 10;
const TOO_MANY = `not followed: the workspace has over ${count(MOST_SURVEYED_FILES, 'file')} that are not ignored`;

const began = defineEvent('changes/began', z.object({ isFollowed: z.boolean() }));
const noticed = defineEvent('changes/noticed', z.array(z.tuple([z.string(), change.nullable()])));

interface Own {
  isFollowed?: boolean;
  /** Against the start of the run. */
  changes: [string, Change][];
  /** A call may have changed files since the last survey. */
  mayLag?: boolean;
  lastAt: number;
  /** When the run last stopped, until the model is next asked. */
  stoppedAt?: number;
}

export function changes(): Feature {
  let baseline: Baseline | undefined;
  let first: Promise<Survey | undefined> | undefined;
  /** Surveys run while the model thinks. A finished one waits here for the next hook. */
  let finished: Survey | undefined;
  let mayBeStale = false;
  let restsUntil = 0;

  /** The first survey must be stored before anything may change a file. */
  async function settleBaseline({ own, host }: Context<Own>): Promise<Draft[]> {
    if (own.isFollowed !== undefined || !first) return [];
    const survey = await first;
    if (!survey) return [began({ isFollowed: false }), notice(`Changed files are ${TOO_MANY}.`)];
    baseline = new Map([...survey].map(([path, { digest }]) => [path, digest]));
    await host.outputs.save(BASELINE, JSON.stringify([...baseline]));
    return [began({ isFollowed: true })];
  }

  function news(own: Readonly<Own>, survey: Survey | undefined): Draft[] {
    finished = undefined;
    const found = baseline && survey ? newChanges(baseline, new Map(own.changes), survey) : [];
    return found.length ? [noticed(found)] : [];
  }

  return defineFeature<Own>({
    name: 'changes',
    events: [began, noticed],
    initial: { changes: [], lastAt: 0 },

    reduce(own, event) {
      if (began.is(event)) own.isFollowed = event.data.isFollowed;
      if (noticed.is(event)) {
        own.changes = [...new Map([...own.changes, ...event.data])].filter(
          (pair): pair is [string, Change] => pair[1] !== null,
        );
      }
      if (event.type === 'run.resumed') own.stoppedAt ??= own.lastAt;
      if (event.type === 'model.asked') own.stoppedAt = undefined;
      if (event.type === 'tool.started' && !event.readOnly) own.mayLag = true;
      if (event.type === 'run.ended') own.mayLag = false;
      own.lastAt = event.at;
      return own;
    },

    async onStart({ own, host }) {
      if (own.isFollowed === undefined) first = host.workspace.survey();
      if (!own.isFollowed) return {};
      const stored = parseJson(new TextDecoder().decode(await host.outputs.load(BASELINE)));
      baseline = Array.isArray(stored) ? new Map(stored as [string, string][]) : undefined;
      const survey = await host.workspace.survey();
      if (!baseline || !survey) return {};

      const meanwhile = changedMeanwhile(baseline, new Map(own.changes), survey, own.stoppedAt ?? own.lastAt);
      const names = listed(meanwhile, 30);
      const told = [
        message('changes', `Changed on disk during the break or an interrupted call, so read them again: ${names}`),
        notice(`Changed on disk since the run stopped: ${names}`),
      ];
      return { events: [...news(own, survey), ...(meanwhile.length ? told : [])] };
    },

    beforeModel({ host }) {
      const start = performance.now();
      if (!baseline || !mayBeStale || start < restsUntil) return;
      [mayBeStale, restsUntil] = [false, Infinity];
      void host.workspace.survey().then((survey) => {
        finished = survey;
        restsUntil = performance.now() + (performance.now() - start) * REST;
      });
    },

    async beforeTool(context, { readOnly }) {
      mayBeStale ||= !readOnly;
      return { events: readOnly ? [] : [...(await settleBaseline(context)), ...news(context.own, finished)] };
    },

    async onClose(context) {
      const events = await settleBaseline(context);
      return { events: events.length || !baseline ? events : news(context.own, await context.host.workspace.survey()) };
    },

    report({ isFollowed, changes, mayLag }) {
      if (isFollowed === false) return { label: 'Files', text: TOO_MANY, value: null };
      const names = changes.map(([path, how]) => (how === 'modified' ? path : `${path} (${how})`));
      const text = names.length ? `${names.length} changed: ${listed(names, 12)}` : 'none changed';
      return {
        label: 'Files',
        text: mayLag ? `${text}, when last looked at` : text,
        value: changes.map(([path, how]) => ({ path, change: how })),
      };
    },
  });
}
