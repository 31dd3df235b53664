// The driver of `longrein merge`: lands finished branches on the user's branch, each checked on the merged result.
//
// The run works in a worktree of its own. The user's checkout changes only by a fast-forward to a commit that has passed.
import { defineDriver } from '../../core/driver.ts';
import {
  branchSettled,
  fixAdvanced,
  formatBranchResults,
  MERGE_DRIVER,
  type MergeState,
  mergePlanned,
} from './contract.ts';

export const merge = defineDriver<MergeState>({
  name: MERGE_DRIVER,
  features: ['limits', 'permissions'],
  messages: 'children',
  summarizesChildren: true,
  isAuxiliary: true,
  events: [mergePlanned, branchSettled, fixAdvanced],
  initial: { results: [] },

  reduce(own, event) {
    if (mergePlanned.is(event)) own.plan = event.data;
    if (fixAdvanced.is(event)) own.fix = event.data;
    if (branchSettled.is(event)) {
      own.results.push(event.data);
      own.fix = undefined;
    }
    return own;
  },

  work: async (context) => (await import('./drive.ts')).drive(context),

  report({ plan, results }) {
    if (!plan) return undefined;
    const branches = [...results, ...plan.unfinished];
    const value = { source: plan.source, target: plan.target, branches };
    return { label: 'Branches', text: formatBranchResults(branches) || 'None has landed yet.', value };
  },
});
