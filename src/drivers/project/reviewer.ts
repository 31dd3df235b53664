// Having a feature that has no check tried in the browser, by a run that cannot write.

import type { Request } from '../../features/subagents/assignment.ts';
import { isObject, jsonIn } from '../../util/json.ts';
import { clip } from '../../util/text.ts';
import { budgetScopeFor } from './budget.ts';
import { startIn } from './checks.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import * as prompts from './prompts.ts';

function verdictIn(answer: string): { passes: boolean; reason: string } | undefined {
  const value = jsonIn(answer);
  return isObject(value) && typeof value.passes === 'boolean'
    ? { passes: value.passes, reason: String(value.reason ?? '') }
    : undefined;
}

/** Why it does not pass, if it does not. */
export async function review(item: Item, key: string, job: Job): Promise<string | undefined> {
  const { host, run } = job;
  const child = await host.tree.run({
    key: `review ${key}`,
    task: prompts.reviewing(item),
    terms: {
      label: `review ${item.id}`,
      tools: [['read', 'grep', 'find', 'browser']],
      setup: startIn(run.folder),
      isJudged: true,
      budgetScope: budgetScopeFor(`review ${key}`, job),
    },
    async onRequest(request) {
      const { answer, opened } = request as Request & { kind: 'answer' };
      const verdict = verdictIn(answer);
      return verdict ? (verdict.passes && !opened.length ? prompts.NOT_TRIED : null) : prompts.NO_VERDICT;
    },
  });
  const verdict = child.outcome === 'done' ? verdictIn(child.answer) : undefined;
  if (!verdict) return `The reviewer gave no verdict. ${child.reason}`;
  return verdict.passes ? undefined : `The reviewer found that it does not work: ${clip(verdict.reason, 1500)}`;
}
