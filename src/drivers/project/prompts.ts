// What the models of a project are told, and its commit messages.
import type { ChildResult } from '../../core/children.ts';
import { clip, listed, oneLine } from '../../util/text.ts';
import type { Attempt } from './events.ts';
import { INIT, LIST, PROGRESS } from './files.ts';
import type { Item } from './list.ts';
import { type ProjectState, START_UP, standingOf } from './state.ts';

const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

const OF_INIT = `It installs what is needed, ends the server that it started before (by a pid file in /tmp), starts it in the background (logging to /tmp), waits until that answers, and exits 0.`;

const OF_FEATURES = `[{"id": "add-note", "description": "A user can add a note", "steps": ["Open /", "Type a text and press Add", "See it in the list"], "check": "node checks/add-note.mjs", "passes": false}]
Optional: "category", "priority" (1 first), "dependencies" (ids), "protect" (files that the builder must not change).
A check is a command that exits 0 only if its feature really works. It must fail now, and keep passing when later features are built. It runs after ${INIT}, from the workspace's root. Write the scripts for the checks now, in checks/, where a builder can change them only with a reviewer's leave. Leave "check" out only where just a look can tell: a reviewer then follows the steps in a browser, so name the URL.`;

export const preparing = (goal: string, wish: string | undefined): string =>
  wish
    ? paragraphs(
        `A project has reached its goal: ${goal}`,
        `The user now asks: ${wish}`,
        `Build nothing. Only add the features for that to ${LIST}; a fresh run will build each.\n${OF_FEATURES}`,
      )
    : paragraphs(
        `Prepare a project. Build none of its features: a fresh run will build each, knowing only the goal and what you write down.`,
        `The goal: ${goal}`,
        `Write these, and do not commit:`,
        `${LIST}: all that the goal needs and that does not work yet, as small features in the order to build them.\n${OF_FEATURES}`,
        `${INIT}: it is run before every feature and check. ${OF_INIT} It must succeed now too, with a bare skeleton or nothing to start.`,
        `${PROGRESS}: a few lines for the builders on the stack, the layout and the port.`,
        `.gitignore, for whatever is installed or generated.`,
      );

export const sentBack = (why: string): string => `Not accepted. ${why}\nMend that, and finish again.`;

export const passAlready = (items: Item[]): string =>
  `These checks pass before anything is built, so they prove nothing: ${listed(
    items.map(({ id }) => id),
    30,
  )}. Make each fail until its feature works, or take out a feature that already does.`;

const stepsOf = ({ steps }: Item): string => steps.map((step, index) => `${index + 1}. ${step}`).join('\n');

export function building(goal: string, item: Item | undefined, own: Readonly<ProjectState>, commits: string): string {
  const { why, aside, relapses, failures } = standingOf(own, item?.id ?? START_UP);
  const items = own.list?.items ?? [];
  const done = items.filter(({ passes }) => passes).length;
  const before = failures || aside || (item && !relapses) ? 'The last attempt did not succeed' : 'It is broken now';
  return paragraphs(
    `You are one of many runs that build a project, each a part. Its goal: ${goal}`,
    `The harness commits, and keeps ${LIST} and ${PROGRESS}: your changes to them are undone, except that you may propose a missing feature by adding an entry to the list. If your feature's check has a real mistake, correct its script, or its "check" in the list: a reviewer decides on any change to a check. Earlier features must keep working. End with a few lines on what you built and what the next builder should know.`,
    own.notes && `Notes:\n${clip(own.notes, 3000)}`,
    `${done} of ${items.length} features pass.${own.log.length ? ` The latest:\n${own.log.slice(-3).join('\n').replaceAll('\n\n', '\n')}` : ''}`,
    commits && `Recent commits:\n${commits}`,
    item
      ? done > 0 && 'The smoke check, of some earlier features, has passed.'
      : `The smoke check has failed. Your part is to make "bash ${INIT}" work again. ${OF_INIT}`,
    item && `Your part is this one feature, ${item.id}: ${item.description}\n${stepsOf(item)}`.trim(),
    item &&
      (item.check
        ? `Its check: ${item.check}`
        : `A reviewer will follow those steps in a browser, after running ${INIT}. If that does not start the app yet, make it do so in the background, and exit 0.`),
    why && `${before}: ${why}`,
    aside &&
      `That attempt's work was undone, and is kept on ${aside}. To see it: git diff ${aside}~ ${aside}. To go on from it, pipe that to git apply.`,
  );
}

/** For a reviewer of changes to the checks: the task without what earlier builders have said. */
export const briefFor = (goal: string, item: Item | undefined): string =>
  paragraphs(
    `A project is being built, one feature at a time. Its goal: ${goal}`,
    item ? `Build this feature: ${item.description}\n${stepsOf(item)}`.trim() : `Make "bash ${INIT}" work again.`,
    'The checks were written before the code. One may be corrected where it has a real mistake, and never weakened.',
  );

/** `objection` is what its check last told it, of which the closing advice is left out. */
export const runFailed = ({ reason, answer }: ChildResult, objection = ''): string =>
  [
    `${reason}${answer ? ` Its last words: ${oneLine(answer, 400)}` : ''}`,
    objection && `It was last told: ${clip(objection.replace(/\n\n.*$/, ''), 2500)}`,
  ]
    .filter(Boolean)
    .join('\n');

const VERDICT = 'nothing but JSON: {"passes": true or false, "reason": "what you did and saw"}';

export const reviewing = (item: Item): string =>
  paragraphs(
    `Someone says that this feature works: ${item.description}`,
    `Find out, as a user would. The app has been started; ${PROGRESS} or ${INIT} says where. Follow these steps with the browser tool, as in tool_call {"name": "browser", "arguments": {"action": "open", "url": "…"}} (tool_search "browser" has the rest), and go by what you see there, not by the code. Change no file.\n${stepsOf(item)}`,
    `Answer with ${VERDICT}`,
  );
export const NO_VERDICT = `Not accepted. Answer with ${VERDICT}`;
export const NOT_TRIED =
  'Not accepted: you have opened no page. Try the steps in the browser. If you cannot, it does not pass.';

export const commitMessage = (item: Item | undefined, { work, isClaim }: Attempt): string =>
  paragraphs(
    item ? oneLine(isClaim ? `Confirm: ${item.description}` : item.description, 71) : `Mend ${INIT}`,
    work?.summary,
    item &&
      `Feature: ${oneLine(item.id, 80)}\nChecked-by: ${item.check ? oneLine(item.check, 200) : 'a model, in a browser'}`,
  );
