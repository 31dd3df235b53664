// Chooses the best of several attempts at one task: by the check, and then by a reviewing model.

import { textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { clip } from '../../util/text.ts';
import { checkWorktree, hasEditedCheck } from './check.ts';
import { gitOf, revertGuardedFiles, updateWorktree } from './merge.ts';
import * as prompts from './prompts.ts';
import type { FinishedSubagent, TeamContext } from './state.ts';

/** `attempts` must not be empty. */
export async function chooseBestAttempt(
  task: string,
  attempts: FinishedSubagent[],
  context: TeamContext,
): Promise<{ name: string; why: string }> {
  const passing = context.settings.verify ? await passingAttempts(attempts, context) : [];
  const candidates = passing.length ? passing : attempts;
  const first = candidates[0]?.name ?? '';
  if (candidates.length === 1)
    return { name: first, why: passing.length ? 'by the check' : 'as the only one that finished' };

  // One character for each token of the context window leaves ample room for the rest of the request.
  const charsPerCandidate = (await servicesOf(context.host).catalog.model()).window / candidates.length;
  const submissions: string[] = [];
  for (const { result, place } of candidates) {
    let patch = '';
    if (place) {
      const git = gitOf(context).at(place.folder);
      patch = await git.patch(place.base, await git.snapshot());
    }
    submissions.push(
      clip([clip(result.answer, charsPerCandidate / 2), patch].filter(Boolean).join('\n\n'), charsPerCandidate),
    );
  }
  const text = prompts.comparisonRequest(task, submissions);
  const reply = await context.host.ask('review', {
    system: prompts.JUDGE_PROMPT,
    tools: [],
    messages: [{ role: 'user', text }],
  });
  const [, number] = /best\W{0,5}(\d)/i.exec('parts' in reply ? textOf(reply.parts) : '') ?? [];
  const best = candidates[Number(number) - 1];
  return best
    ? { name: best.name, why: 'by a reviewer' }
    : { name: first, why: 'as the first, since the reviewer named none' };
}

/** The attempts that pass the check. Those that have edited the check count only if no other passes. */
async function passingAttempts(attempts: FinishedSubagent[], context: TeamContext): Promise<FinishedSubagent[]> {
  const withOriginalCheck: FinishedSubagent[] = [];
  const withEditedCheck: FinishedSubagent[] = [];
  for (const attempt of attempts) {
    const { name, place } = attempt;
    if (!place) continue;
    const conflicts = await updateWorktree({ name, place }, context);
    if (conflicts.length) continue;
    await revertGuardedFiles(place, context);
    const git = gitOf(context).at(place.folder);
    const files = (await git.changesSince(place.base)).map(({ path }) => path);
    const { passes } = await checkWorktree(place.folder, files, context);
    if (!passes) continue;
    if (await hasEditedCheck(place, git, context)) withEditedCheck.push(attempt);
    else withOriginalCheck.push(attempt);
  }
  return withOriginalCheck.length ? withOriginalCheck : withEditedCheck;
}
