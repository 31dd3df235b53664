// The `verify` feature: runs the user's check at the start, and judges the work by it each time the model has answered.

import { began, checked, endedCommands, judged, measured, reviewed } from '../../../checks/events.ts';
import { usualTestCommand } from '../../../checks/suggest.ts';
import { type Work, workIn } from '../../../checks/work.ts';
import { defineBuiltin } from '../../../core/builtin-feature.ts';
import { notice } from '../../../core/events.ts';
import { deny } from '../../../core/feature.ts';
import { offersTool, servicesOf } from '../../../core/services.ts';
import * as prompts from './prompts.ts';
import { reportOn } from './report.ts';
import { initial, reduce, sentBack, settings, type VerifyContext, type VerifyState } from './state.ts';
import { filesDigest } from './summary.ts';

export const verify = defineBuiltin<VerifyState, typeof settings>({
  name: 'verify',
  settings,
  events: [began, measured, endedCommands, checked, judged, reviewed, sentBack],
  initial,
  reduce,

  async onStart(context) {
    const { own, run, settings } = context;
    if (settings.verify) {
      if (own.last) return {};
      const { runFirstCheck } = await import('./first-check.ts');
      return runFirstCheck(settings.verify, context);
    }
    const isUsersOwnRun = !run.steps && !run.terms && run.readsMessages && run.settings.permission !== 'read-only';
    if (!isUsersOwnRun) return {};
    const usual = usualTestCommand(run.folder);
    return { events: usual ? [notice(prompts.suggestion(usual))] : [] };
  },

  async checkAnswer(context) {
    const { own, host, settings } = context;
    if (!settings.verify) return {};
    await host.workspace.endCommands();
    await host.record(endedCommands(null));
    const work = await workIn(host.workspace.snapshots);
    if (hasDoneNoWork(work, context))
      return { events: [sentBack('no-work')], verdict: deny(prompts.noWork(offersTool(host, 'blocked'))) };

    const command = await commandOf(settings.verify, context);
    const isJudged = own.isOpen && !own.hasActed && own.last?.files === filesDigest(work?.now);
    if (!isJudged) {
      const { runFinalCheck } = await import('./final-check.ts');
      const failure = await runFinalCheck(command, work, context);
      if (failure) return failure;
    }
    const { reviewConcerns } = await import('./review.ts');
    return reviewConcerns(work, context);
  },

  pinned: ({ command, last }) => (last && command ? prompts.rule(command) : undefined),
  report: reportOn,
});

/**
 * The check passed at the start and the model has changed no file. The check would then accept a model that stopped
 * before it began, so the model is sent back once.
 */
function hasDoneNoWork(work: Work | undefined, { own, run, settings }: VerifyContext): boolean {
  const { last, start, remindedOf } = own;
  // An answer without changes is fine if the user is there to read it, or has asked for a read-only run.
  if (run.isAttended || !run.readsMessages || settings.permission === 'read-only' || remindedOf.includes('no-work'))
    return false;
  const wouldPass = last?.passed || (settings.knownFailures && last?.failing?.length);
  return Boolean(last?.isFirst && wouldPass && work?.changes.every(({ path }) => start?.generated.includes(path)));
}

/** The command to run. If a project's builder has corrected its feature's check, the correction is run and reviewed. */
async function commandOf(given: string, { run, host }: VerifyContext): Promise<string> {
  const corrected = run.terms?.isBuilding ? await servicesOf(host).askParent({ kind: 'check' }) : undefined;
  return typeof corrected === 'string' ? corrected : given;
}
