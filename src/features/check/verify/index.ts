// The `verify` feature: runs the user's check at the start, and judges the work by it each time the model has answered.

import { scanWork, type WorkDiff } from '../../../checks/changes/work.ts';
import { suggestTestCommand } from '../../../checks/definition/suggest-command.ts';
import {
  baselineMeasured,
  checkFinished,
  commandsEnded,
  concernsReviewed,
  startingPointRecorded,
  workJudged,
} from '../../../checks/events.ts';
import { defineBuiltin } from '../../../core/builtin-feature.ts';
import { notice } from '../../../core/events.ts';
import { type Deny, deny, type Halt, type HookResult } from '../../../core/feature.ts';
import { mayKeepCommands } from '../../../core/kept-commands.ts';
import { offersTool, servicesOf } from '../../../core/services.ts';
import * as prompts from './prompts.ts';
import { buildCheckReport } from './report.ts';
import { initial, reduce, sentBack, settings, type VerifyContext, type VerifyState } from './state.ts';
import { filesDigest } from './summary.ts';

export const verify = defineBuiltin<VerifyState, typeof settings>({
  name: 'verify',
  settings,
  events: [
    startingPointRecorded,
    baselineMeasured,
    commandsEnded,
    checkFinished,
    workJudged,
    concernsReviewed,
    sentBack,
  ],
  initial,
  reduce,

  async onStart(context) {
    const { own, run, settings } = context;
    if (settings.verify) {
      if (own.lastCheck) return {};
      const { runFirstCheck } = await import('./first-check.ts');
      return runFirstCheck(settings.verify, context);
    }
    const maySuggestCheck = !run.steps && !run.terms && run.readsMessages && run.settings.permission !== 'read-only';
    if (!maySuggestCheck) return {};
    const testCommand = suggestTestCommand(run.folder);
    return { events: testCommand ? [notice(prompts.suggestion(testCommand))] : [] };
  },

  async checkAnswer(context) {
    const { run, host, settings } = context;
    if (!settings.verify) return {};
    if (mayKeepCommands(run, host.workspace)) {
      const letJobsGoOn = host.workspace.suspendCommands();
      return judgeAnswer(settings.verify, context).finally(letJobsGoOn);
    }
    await host.workspace.endCommands();
    await host.record(commandsEnded(null));
    return judgeAnswer(settings.verify, context);
  },

  pinned: ({ command, lastCheck }) => (lastCheck && command ? prompts.checkRule(command) : undefined),
  report: buildCheckReport,
});

/** No job of the model's may be running. */
async function judgeAnswer(given: string, context: VerifyContext): Promise<HookResult<Halt | Deny>> {
  const { own, host } = context;
  const work = await scanWork(host.workspace.snapshots);
  if (hasDoneNoWork(work, context))
    return { events: [sentBack('no-work')], verdict: deny(prompts.noWork(offersTool(host, 'blocked'))) };

  const command = await resolveCheckCommand(given, context);
  const isJudged = own.isJudgementCurrent && !own.hasActed && own.lastCheck?.files === filesDigest(work?.now);
  if (!isJudged) {
    const { runFinalCheck } = await import('./final-check.ts');
    const failure = await runFinalCheck(command, work, context);
    if (failure) return failure;
  }
  const { reviewConcerns } = await import('./review.ts');
  return reviewConcerns(work, context);
}

/**
 * The check passed at the start and the model has changed no file. The check would then accept a model that stopped
 * before it began, so the model is sent back once.
 */
function hasDoneNoWork(work: WorkDiff | undefined, { own, run, settings }: VerifyContext): boolean {
  const { lastCheck, start, remindedOf } = own;
  // An answer without changes is fine if the user is there to read it, or has asked for a read-only run.
  if (run.isAttended || !run.readsMessages || settings.permission === 'read-only' || remindedOf.includes('no-work'))
    return false;
  const wouldPass = lastCheck?.passed || (settings.knownFailures && lastCheck?.failing?.length);
  return Boolean(lastCheck?.isFirst && wouldPass && work?.changes.every(({ path }) => start?.generated.includes(path)));
}

/** The command to run. If a project's builder has corrected its feature's check, the correction is run and reviewed. */
async function resolveCheckCommand(given: string, { run, host }: VerifyContext): Promise<string> {
  const corrected = run.terms?.isBuilding ? await servicesOf(host).askParent({ kind: 'check' }) : undefined;
  return typeof corrected === 'string' ? corrected : given;
}
