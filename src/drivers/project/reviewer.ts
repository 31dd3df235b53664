// Has a read-only child run try a feature in the browser, for features that have no check command.

import type { AssignmentRequest } from '../../features/subagents/assignment.ts';
import { extractJson, isObject } from '../../util/json.ts';
import { clip } from '../../util/text.ts';
import { budgetScopeFor } from './budget.ts';
import { startCommandIn } from './checks.ts';
import type { ProjectContext } from './context.ts';
import type { ProjectFeature } from './list.ts';
import * as prompts from './prompts.ts';

function parseVerdict(answer: string): { passes: boolean; reason: string } | undefined {
  const value = extractJson(answer);
  return isObject(value) && typeof value.passes === 'boolean'
    ? { passes: value.passes, reason: String(value.reason ?? '') }
    : undefined;
}

/** Returns why the feature does not pass, or undefined if it does. */
export async function reviewInBrowser(
  feature: ProjectFeature,
  key: string,
  context: ProjectContext,
): Promise<string | undefined> {
  const { host, run } = context;
  const child = await host.tree.run({
    key: `review ${key}`,
    task: prompts.browserReviewTask(feature),
    terms: {
      label: `review ${feature.id}`,
      tools: [['read', 'grep', 'find', 'browser']],
      setup: startCommandIn(run.folder),
      isJudged: true,
      budgetScope: budgetScopeFor(`review ${key}`, context),
    },
    async onRequest(request) {
      const { answer, opened } = request as AssignmentRequest & { kind: 'answer' };
      const verdict = parseVerdict(answer);
      if (!verdict) return prompts.NO_VERDICT;
      return verdict.passes && !opened.length ? prompts.NOT_TRIED : null;
    },
  });
  const verdict = child.outcome === 'done' ? parseVerdict(child.answer) : undefined;
  if (!verdict) return `The reviewer gave no verdict. ${child.reason}`;
  return verdict.passes ? undefined : `The reviewer found that it does not work: ${clip(verdict.reason, 1500)}`;
}
