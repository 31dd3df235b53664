// Notices a model that is getting nowhere: first asks it for a new approach, and then ends the run as stuck.

import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature, type HookContext, type HookResult, stop } from '../../core/feature.ts';
import { offersTool } from '../../core/services.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import * as prompts from './prompts.ts';
import { afterStep, LIMITS, noSigns, type Sign, type Signs } from './signs.ts';

/** Reading can be the whole of a task, so a stretch this long without a change earns a nudge and nothing more. */
const LONG_STRETCH = 50;
const SIGNS = Object.keys(LIMITS) as Sign[];

const sign = z.enum(SIGNS);
const warned = defineEvent(
  'stall/warned',
  z.object({ sign }),
  (data) => `The model is warned: ${prompts.SIGNS[data.sign]}.`,
);
/** The files were looked at. With a sign, they had changed in a new way, which clears that sign. */
const looked = defineEvent('stall/looked', z.object({ files: z.string().optional(), cleared: sign.optional() }));

interface StallState extends Signs {
  warned: Sign[];
  warnedAt?: number;
  /** The states that the files were found in, and the step of the last look. */
  files: string[];
  lookedAt: number;
  stepBegan: number;
}

export const stall = defineFeature<StallState>({
  name: 'stall',
  events: [warned, looked],
  initial: { ...noSigns(), warned: [], files: [], lookedAt: 0, stepBegan: 0 },

  reduce(own, event, run) {
    if (warned.is(event)) return { ...own, warned: [...own.warned, event.data.sign], warnedAt: run.steps };
    if (looked.is(event)) {
      const { files, cleared } = event.data;
      if (cleared) own.counts[cleared] = 0;
      return { ...own, lookedAt: run.steps, files: [...own.files.slice(-20), files ?? ''] };
    }
    if (event.type === 'model.replied' && event.purpose === 'step') own.stepBegan = event.elapsed;
    const isFreshStart =
      (event.type === 'message' && event.from === 'user') || (event.type === 'run.ended' && event.cause === 'stuck');
    if (isFreshStart) return { ...own, ...noSigns(), warned: [] };

    const calls =
      event.type === 'tool.finished' ? run.context.findLast((entry) => entry.kind === 'step')?.calls : undefined;
    if (!calls?.every(({ result }) => result) || calls.some(({ result }) => result?.status === 'interrupted'))
      return own;
    const signs = afterStep(own, calls, event.elapsed - own.stepBegan);
    return { ...own, ...signs, warned: own.warned.filter((each) => signs.counts[each] >= LIMITS[each].warn) };
  },

  async beforeModel(context) {
    const { own, run } = context;
    const stuck = own.warned.find((each) => own.counts[each] >= LIMITS[each].stuck);
    const found = stuck ?? SIGNS.find((each) => own.counts[each] >= LIMITS[each].warn && !own.warned.includes(each));
    if (found) return react(context, found, stuck !== undefined);
    if (!run.settings.verify || run.steps - own.lookedAt < LONG_STRETCH / 2) return {};

    const files = digestOfTree(await context.host.workspace.snapshots.scan());
    const sameFor = own.files.length - 1 - own.files.findLastIndex((each) => each !== files);
    return {
      events: [
        looked({ files }),
        ...(files && sameFor === 2 ? [message('stall', prompts.noChange(LONG_STRETCH))] : []),
      ],
    };
  },
});

async function react({ own, run, host }: HookContext<StallState>, found: Sign, isStuck: boolean): Promise<HookResult> {
  // Commands that succeed in silence look all alike. Files in a state that they have not had before show that they work.
  const files = digestOfTree(await host.workspace.snapshots.scan());
  const latest = own.recent.slice(-4);
  const isQuiet = found !== 'undoing' && !latest.some(({ hasFailed, complains }) => hasFailed || complains);
  // So do changes that each leave a failing command with something else to say.
  const mayBeWork =
    isQuiet ||
    (found === 'failing' &&
      own.files.length > 0 &&
      new Set(latest.map(({ results }) => `${results}`)).size === latest.length);
  if (mayBeWork && files && !own.files.includes(files)) return { events: [looked({ files, cleared: found })] };
  if (isStuck) return { verdict: stop('stuck', prompts.stuck(found)) };

  const tried = [...new Set(own.recent.slice(-8).map((trace) => trace.tried))].slice(-5);
  const warning = message('stall', prompts.warning(found, run.task, tried, offersTool(host, 'blocked')));
  const wasJustWarned = own.warned.length && run.steps - (own.warnedAt ?? 0) < 5;
  return { events: [looked({ files }), warned({ sign: found }), ...(wasJustWarned ? [] : [warning])] };
}
