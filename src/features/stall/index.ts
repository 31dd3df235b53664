// Notices a model that is getting nowhere: first asks it for a new approach, and then ends the run as stuck.

import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature, type HookContext, type HookResult, stop } from '../../core/feature.ts';
import { offersTool } from '../../core/services.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import * as prompts from './prompts.ts';
import { countSigns, emptySignCounts, type SignCounts, type StallSign, THRESHOLDS } from './signs.ts';

/**
 * Reading can be the whole of a task, so this many steps without a changed file earn a reminder, but never end the run.
 */
const UNCHANGED_STEPS_BEFORE_REMINDER = 50;
const STEPS_BETWEEN_SCANS = UNCHANGED_STEPS_BEFORE_REMINDER / 2;
const MIN_STEPS_BETWEEN_WARNINGS = 5;
const SIGNS = Object.keys(THRESHOLDS) as StallSign[];

const signSchema = z.enum(SIGNS);
const warned = defineEvent(
  'stall/warned',
  z.object({ sign: signSchema }),
  (data) => `The model is warned: ${prompts.SIGN_DESCRIPTIONS[data.sign]}.`,
);
/**
 * The workspace was scanned, and `files` is its digest. `cleared` is a sign that is reset because the files have
 * changed.
 */
const scanned = defineEvent('stall/looked', z.object({ files: z.string().optional(), cleared: signSchema.optional() }));

interface StallState extends SignCounts {
  /** The signs that the model has been warned of and that still hold. */
  warnedSigns: StallSign[];
  warnedAtStep?: number;
  /** The workspace's digest at each of the latest scans. */
  treeDigests: string[];
  scannedAtStep: number;
  /** The run's elapsed time when the current step's calls began. */
  stepStart: number;
}

type StallContext = HookContext<StallState>;

export const stall = defineFeature<StallState>({
  name: 'stall',
  events: [warned, scanned],
  initial: { ...emptySignCounts(), warnedSigns: [], treeDigests: [], scannedAtStep: 0, stepStart: 0 },

  reduce(own, event, run) {
    if (warned.is(event))
      return { ...own, warnedSigns: [...own.warnedSigns, event.data.sign], warnedAtStep: run.steps };
    if (scanned.is(event)) {
      const { files, cleared } = event.data;
      if (cleared) own.counts[cleared] = 0;
      return { ...own, scannedAtStep: run.steps, treeDigests: [...own.treeDigests.slice(-20), files ?? ''] };
    }
    if (event.type === 'model.replied' && event.purpose === 'step') own.stepStart = event.elapsed;
    const isFreshStart =
      (event.type === 'message' && event.from === 'user') || (event.type === 'run.ended' && event.cause === 'stuck');
    if (isFreshStart) return { ...own, ...emptySignCounts(), warnedSigns: [] };
    if (event.type !== 'tool.finished') return own;

    // A step is counted when its last call has finished, unless one of them was interrupted.
    const calls = run.context.findLast((entry) => entry.kind === 'step')?.calls;
    if (!calls?.every(({ result }) => result && result.status !== 'interrupted')) return own;
    const signs = countSigns(own, calls, event.elapsed - own.stepStart);
    const warnedSigns = own.warnedSigns.filter((sign) => signs.counts[sign] >= THRESHOLDS[sign].warn);
    return { ...own, ...signs, warnedSigns };
  },

  async beforeModel(context) {
    const { counts, warnedSigns } = context.own;
    const stuckSign = warnedSigns.find((sign) => counts[sign] >= THRESHOLDS[sign].stuck);
    if (stuckSign) return handleSign(context, stuckSign, { isStuck: true });
    const newSign = SIGNS.find((sign) => counts[sign] >= THRESHOLDS[sign].warn && !warnedSigns.includes(sign));
    if (newSign) return handleSign(context, newSign, { isStuck: false });
    return remindIfUnchanged(context);
  },
});

/** Clears the sign if the files show progress after all. Otherwise warns the model, or ends the run if it `isStuck`. */
async function handleSign(
  { own, run, host }: StallContext,
  sign: StallSign,
  { isStuck }: { isStuck: boolean },
): Promise<HookResult> {
  const files = digestOfTree(await host.workspace.snapshots.scan());
  const areFilesNew = files !== undefined && !own.treeDigests.includes(files);
  if (areFilesNew && mayHideProgress(own, sign)) return { events: [scanned({ files, cleared: sign })] };
  if (isStuck) return { verdict: stop('stuck', prompts.stuck(sign)) };

  const events = [scanned({ files }), warned({ sign })];
  const stepsSinceWarning = run.steps - (own.warnedAtStep ?? 0);
  if (own.warnedSigns.length > 0 && stepsSinceWarning < MIN_STEPS_BETWEEN_WARNINGS) return { events };
  const tried = [...new Set(own.recentSteps.slice(-8).map(({ description }) => description))].slice(-5);
  const warning = prompts.warning(sign, run.task, tried, offersTool(host, 'blocked'));
  return { events: [...events, message('stall', warning)] };
}

/**
 * Two kinds of real work look like a stall: commands that succeed in silence, whose results are all alike, and changes
 * after each of which a command still fails, but with different output.
 */
function mayHideProgress({ recentSteps, treeDigests }: Readonly<StallState>, sign: StallSign): boolean {
  const latest = recentSteps.slice(-4);
  const hasErrors = latest.some(({ allCallsFailed, mentionsError }) => allCallsFailed || mentionsError);
  if (sign !== 'undoing' && !hasErrors) return true;
  const distinctResults = new Set(latest.map(({ resultDigests }) => resultDigests.join()));
  return sign === 'failing' && treeDigests.length > 0 && distinctResults.size === latest.length;
}

/** In a run with a check, scans the workspace at intervals, and reminds the model once if the files stay the same. */
async function remindIfUnchanged({ own, run, host }: StallContext): Promise<HookResult> {
  if (!run.settings.verify || run.steps - own.scannedAtStep < STEPS_BETWEEN_SCANS) return {};
  const files = digestOfTree(await host.workspace.snapshots.scan());
  const unchangedIntervals = own.treeDigests.length - 1 - own.treeDigests.findLastIndex((digest) => digest !== files);
  const isReminderDue = files && unchangedIntervals * STEPS_BETWEEN_SCANS === UNCHANGED_STEPS_BEFORE_REMINDER;
  if (!isReminderDue) return { events: [scanned({ files })] };
  return { events: [scanned({ files }), message('stall', prompts.noChange(UNCHANGED_STEPS_BEFORE_REMINDER))] };
}
