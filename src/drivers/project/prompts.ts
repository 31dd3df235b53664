// The prompts and replies that the models of a project receive, and the project's commit messages.
import type { ChildResult } from '../../core/children.ts';
import { clip, formatList, oneLine } from '../../util/text.ts';
import type { FeatureAttempt } from './events.ts';
import { INIT_FILE, LIST_FILE, PROGRESS_FILE } from './files.ts';
import type { ProjectFeature } from './list.ts';
import { featureHistoryOf, type ProjectState, START_UP_ID } from './state.ts';

const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

const INIT_SCRIPT_RULES = `It installs what is needed, ends the server that it started before (by a pid file in /tmp), starts it in the background (logging to /tmp), waits until that answers, and exits 0.`;

const FEATURE_LIST_RULES = `[{"id": "add-note", "description": "A user can add a note", "steps": ["Open /", "Type a text and press Add", "See it in the list"], "check": "node checks/add-note.mjs", "passes": false}]
Optional: "category", "priority" (1 first), "dependencies" (ids), "protect" (files that the builder must not change).
A check is a command that exits 0 only if its feature really works. It must fail now, and keep passing when later features are built. It runs after ${INIT_FILE}, from the workspace's root. Write the scripts for the checks now, in checks/, where a builder can change them only with a reviewer's leave. Leave "check" out only where just a look can tell: a reviewer then follows the steps in a browser, so name the URL.`;

/** The planner's task. `userRequest` is what the user has asked of a project that was done. */
export const plannerTask = (goal: string, userRequest: string | undefined): string =>
  userRequest
    ? paragraphs(
        `A project has reached its goal: ${goal}`,
        `The user now asks: ${userRequest}`,
        `Build nothing. Only add the features for that to ${LIST_FILE}; a fresh run will build each.\n${FEATURE_LIST_RULES}`,
      )
    : paragraphs(
        `Prepare a project. Build none of its features: a fresh run will build each, knowing only the goal and what you write down.`,
        `The goal: ${goal}`,
        `Write these, and do not commit:`,
        `${LIST_FILE}: all that the goal needs and that does not work yet, as small features in the order to build them.\n${FEATURE_LIST_RULES}`,
        `${INIT_FILE}: it is run before every feature and check. ${INIT_SCRIPT_RULES} It must succeed now too, with a bare skeleton or nothing to start.`,
        `${PROGRESS_FILE}: a few lines for the builders on the stack, the layout and the port.`,
        `.gitignore, for whatever is installed or generated.`,
      );

export const notAccepted = (why: string): string => `Not accepted. ${why}\nMend that, and finish again.`;

export const checksPassAlready = (features: ProjectFeature[]): string =>
  `These checks pass before anything is built, so they prove nothing: ${formatList(
    features.map(({ id }) => id),
    30,
  )}. Make each fail until its feature works, or take out a feature that already does.`;

const formatSteps = ({ steps }: ProjectFeature): string =>
  steps.map((step, index) => `${index + 1}. ${step}`).join('\n');

/** The builder's task. Without a `feature`, the task is to fix `init.sh`. */
export function builderTask(
  goal: string,
  feature: ProjectFeature | undefined,
  own: Readonly<ProjectState>,
  commits: string,
): string {
  const { why, aside, regressions, failures } = featureHistoryOf(own, feature?.id ?? START_UP_ID);
  const features = own.list?.items ?? [];
  const done = features.filter(({ passes }) => passes).length;
  const failureHeading =
    failures || aside || (feature && !regressions) ? 'The last attempt did not succeed' : 'It is broken now';
  return paragraphs(
    `You are one of many runs that build a project, each a part. Its goal: ${goal}`,
    `The harness commits, and keeps ${LIST_FILE} and ${PROGRESS_FILE}: your changes to them are undone, except that you may propose a missing feature by adding an entry to the list. If your feature's check has a real mistake, correct its script, or its "check" in the list: a reviewer decides on any change to a check. Earlier features must keep working. End with a few lines on what you built and what the next builder should know.`,
    own.notes && `Notes:\n${clip(own.notes, 3000)}`,
    `${done} of ${features.length} features pass.${own.log.length ? ` The latest:\n${own.log.slice(-3).join('\n').replaceAll('\n\n', '\n')}` : ''}`,
    commits && `Recent commits:\n${commits}`,
    feature
      ? done > 0 && 'The smoke check, of some earlier features, has passed.'
      : `The smoke check has failed. Your part is to make "bash ${INIT_FILE}" work again. ${INIT_SCRIPT_RULES}`,
    feature && `Your part is this one feature, ${feature.id}: ${feature.description}\n${formatSteps(feature)}`.trim(),
    feature &&
      (feature.check
        ? `Its check: ${feature.check}`
        : `A reviewer will follow those steps in a browser, after running ${INIT_FILE}. If that does not start the app yet, make it do so in the background, and exit 0.`),
    why && `${failureHeading}: ${why}`,
    aside &&
      `That attempt's work was undone, and is kept on ${aside}. To see it: git diff ${aside}~ ${aside}. To go on from it, pipe that to git apply.`,
  );
}

/** The task as a reviewer of changes to the checks sees it, without anything that earlier builders wrote. */
export const reviewBrief = (goal: string, feature: ProjectFeature | undefined): string =>
  paragraphs(
    `A project is being built, one feature at a time. Its goal: ${goal}`,
    feature
      ? `Build this feature: ${feature.description}\n${formatSteps(feature)}`.trim()
      : `Make "bash ${INIT_FILE}" work again.`,
    'The checks were written before the code. One may be corrected where it has a real mistake, and never weakened.',
  );

/**
 * Why a builder's run failed. `checkFeedback` is what its check last told it, and is quoted without the closing advice.
 */
export const runFailed = ({ reason, answer }: ChildResult, checkFeedback = ''): string =>
  [
    `${reason}${answer ? ` Its last words: ${oneLine(answer, 400)}` : ''}`,
    checkFeedback && `It was last told: ${clip(checkFeedback.replace(/\n\n.*$/, ''), 2500)}`,
  ]
    .filter(Boolean)
    .join('\n');

const VERDICT_FORMAT = 'nothing but JSON: {"passes": true or false, "reason": "what you did and saw"}';

export const browserReviewTask = (feature: ProjectFeature): string =>
  paragraphs(
    `Someone says that this feature works: ${feature.description}`,
    `Find out, as a user would. The app has been started; ${PROGRESS_FILE} or ${INIT_FILE} says where. Follow these steps with the browser tool, as in tool_call {"name": "browser", "arguments": {"action": "open", "url": "…"}} (tool_search "browser" has the rest), and go by what you see there, not by the code. Change no file.\n${formatSteps(feature)}`,
    `Answer with ${VERDICT_FORMAT}`,
  );
export const NO_VERDICT = `Not accepted. Answer with ${VERDICT_FORMAT}`;
export const NOT_TRIED =
  'Not accepted: you have opened no page. Try the steps in the browser. If you cannot, it does not pass.';

export function commitMessage(feature: ProjectFeature | undefined, { work, isClaim }: FeatureAttempt): string {
  if (!feature) return paragraphs(`Fix ${INIT_FILE}`, work?.summary);
  const subject = isClaim ? `Confirm: ${feature.description}` : feature.description;
  const checkedBy = feature.check ? oneLine(feature.check, 200) : 'a model, in a browser';
  return paragraphs(
    oneLine(subject, 71),
    work?.summary,
    `Feature: ${oneLine(feature.id, 80)}\nChecked-by: ${checkedBy}`,
  );
}
