// The text that the model receives about its plan.
import { pluralize } from '../../util/text.ts';
import { formatItem, type PlanItem } from './plan.ts';

export const TOOL_DESCRIPTION =
  'For work of many steps, keep a plan: items with acceptance criteria, and decisions. It survives compaction. ' +
  'Send only what changes: an id updates an item. retract takes decisions back by number.';

export const PLAN_FIRST =
  'Plan first. Explore, and change nothing yet. When you know what is to be done, call plan once, with every item and its ' +
  'criteria, and with what you have decided. You will then carry it out from a clean context.';
export const DENIED_WHILE_PLANNING = 'Not run: record the plan first, with plan. Until then, change nothing.';
export const NO_PLAN_YET = 'There is no plan yet. Record it with plan; then you can carry it out.';
export const CARRY_OUT =
  'The plan is recorded. Now carry it out, and mark each item active when you start it and done when it meets its criteria.';

export const SUGGEST_COMPACTION =
  'The context is over half full, and a finished item is a good moment to call compact.';

export const stillOpen = (open: PlanItem[]): string =>
  `Not done: your plan has ${pluralize(open.length, 'open item')}.\n${open.slice(0, 20).map(formatItem).join('\n')}\n` +
  'Finish them and mark them done with plan, or mark them dropped with a reason. Otherwise the run fails.';

export const tooLong = (tokens: number): string =>
  `Not changed: the plan would pass its ${pluralize(tokens, 'token')}. Shorten the texts and criteria of finished items, ` +
  'retract decisions that no longer matter, or keep the detail in a file.';
