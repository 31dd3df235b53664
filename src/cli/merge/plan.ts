// Decides a merge: the settings of its run, and the check of each branch.

import { relative, resolve } from 'node:path';
import { NO_MODEL } from '../../core/model.ts';
import type { BranchToMerge, MergeCheck, MergePlan } from '../../drivers/merge/contract.ts';
import type { FinishedBranch } from '../../drivers/queue/contract.ts';
import { readRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { settingsSchema } from '../../runtime/features.ts';
import { settingsForNextModel } from '../../runtime/models.ts';
import { worktreePathOf } from '../../runtime/workspace/worktree.ts';
import { moveCommands } from '../../settings/origins.ts';
import { type RunSettings, resolveSettings, type SettingValue, settingsOf } from '../../settings/settings.ts';
import { parseDuration } from '../../util/duration.ts';
import { buildReport } from '../../views/report.ts';
import { remapPathsInCommand } from '../../workspace/files/path-mapping.ts';
import type { MergeSource } from './source.ts';

/** What concerned the source run's own work, and not its sandbox or its model. Each branch's check is in the plan. */
const NOT_CARRIED_OVER = ['verify', 'setup', 'maxSteps', 'maxTime', 'notifyCommand', 'notifyUrl'];
/** Without --fix no model is asked, so none needs a key or a price. */
const MODEL_SETTINGS = ['baseUrl', 'fallbackModel', 'reviewModel', 'compactModel', 'maxCost', 'agent'];

/** The source run's settings, with the user's flags on top. They outrank the settings files, as on a resume. */
export function settingsForMerge(
  { builtins }: AppContext,
  { header, state }: MergeSource,
  flags: SettingValue[],
  mayFix: boolean,
): SettingValue[] {
  const known = settingsSchema(builtins).shape;
  const recorded = settingsOf(state);
  const model = flags.findLast(({ name }) => name === 'model')?.value ?? recorded.model;
  const source = `The settings of run ${header.id}`;
  const valuesOf = (settings: object): SettingValue[] =>
    Object.entries(settings).flatMap(([name, value]) => (name in known ? { name, value, source } : []));
  const unset = (names: string[]): object => Object.fromEntries(names.map((name) => [name, null]));
  return [
    ...valuesOf({ ...settingsForNextModel(recorded, String(model)), ...unset(NOT_CARRIED_OVER) }),
    ...flags,
    ...valuesOf({ worktree: true, ...(!mayFix && { ...unset(MODEL_SETTINGS), model: NO_MODEL }) }),
  ];
}

export interface MergePlanOptions {
  /** The id of the merge's run. */
  id: string;
  flags: SettingValue[];
  mayFix: boolean;
  /** By name: the last commit of each branch that an earlier merge has landed. */
  landedTips: Map<string, string>;
}

export async function planMerge(app: AppContext, source: MergeSource, options: MergePlanOptions): Promise<MergePlan> {
  const { header, checkout, target, unfinished } = source;
  const { mayFix, flags, landedTips } = options;
  const given = new Set(flags.flatMap(({ name, value }) => (value === undefined ? [] : name)));
  const schema = settingsSchema(app.builtins);
  const settingsWith = (own: FinishedBranch['settings']): RunSettings =>
    resolveSettings(schema, flags, { ...source.state.settings, ...own });

  const branches: BranchToMerge[] = [];
  for (const { name, branch, title, task, run, after, settings } of source.finished) {
    const check = checkOf(settingsWith(settings), app, source, options.id);
    const model = given.has('model') || typeof settings.model !== 'string' ? undefined : settings.model;
    const provingTests = await loadProvingTests(app, run);
    branches.push({
      name,
      branch,
      title,
      task,
      run,
      after,
      check,
      provingTests,
      model,
      landedTip: landedTips.get(name),
    });
  }
  const check = checkOf(settingsWith({}), app, source, options.id);
  return { source: header.id, checkout, target, mayFix, check, branches, unfinished };
}

/** A path in the commands may lead into the checkout or into the source run's worktree. It must lead into the merge's. */
function checkOf(settings: RunSettings, app: AppContext, source: MergeSource, id: string): MergeCheck | undefined {
  const { checkout, folder, state } = source;
  const sourceTop = resolve(state.folder, relative(folder, checkout));
  const toCheckout = (command: unknown): string | undefined =>
    command ? remapPathsInCommand(String(command), [{ from: sourceTop, to: checkout }]) : undefined;
  const original = { ...settings, verify: toCheckout(settings.verify), setup: toCheckout(settings.setup) };
  const worktree = worktreePathOf(app, id);
  // A check's clean room moves the paths of its command by itself. The set-up's room does not.
  const { setup } = moveCommands(original, [{ from: checkout, to: worktree }], app.env.HOME);
  if (!original.verify) return undefined;
  return {
    command: original.verify,
    setup: setup ? String(setup) : undefined,
    timeoutMs: parseDuration(String(settings.verifyTimeout)),
    knownFailures: Boolean(settings.knownFailures),
  };
}

async function loadProvingTests(app: AppContext, id: string): Promise<string[]> {
  const header = await app.journal.find(id);
  return header ? readRun(app, header, ({ state, features }) => buildReport(state, features).proof.tests) : [];
}
