// Collects the results of a delegation whose subagents have ended: chooses the best attempt, merges its changes, saves
// the other attempts' changes, and writes the report for the parent's model.
import type { Json } from '../../util/json.ts';
import { chooseBestAttempt } from './choose.ts';
import {
  gitOf,
  mergeSubagent,
  type SubagentMergeResult,
  type SubagentWithWorktree,
  saveChangesOnRef,
} from './merge.ts';
import * as prompts from './prompts.ts';
import {
  attemptChosen,
  type Delegation,
  type DelegationReport,
  type FinishedSubagent,
  type TeamContext,
} from './state.ts';

/** The report shows this much of an answer. The whole answer is stored as an output. */
const MAX_ANSWER_BYTES = 6000;

/** Adds a task for this run to the board, and returns the coordinator's reply. */
type AddTask = (title: string) => Promise<Json>;

export async function collectResults(
  context: TeamContext,
  delegation: Delegation,
  subagents: FinishedSubagent[],
  addTask: AddTask,
): Promise<DelegationReport> {
  const { ref, task } = delegation;
  const { outputs } = context.host;
  const done = subagents.filter(({ result }) => result.outcome === 'done');
  if (subagents.length > 1 && done.length && !delegation.choice)
    await context.host.record(attemptChosen({ ref, ...(await chooseBestAttempt(task, done, context)) }));
  const best = done.find(({ name }) => name === delegation.choice?.name) ?? done[0];

  const sections = delegation.choice ? [`${delegation.choice.name} was chosen ${delegation.choice.why}.`] : [];
  let isOk = best !== undefined;
  for (const subagent of subagents) {
    const { name, place, result } = subagent;
    const isBest = subagent === best;
    const changes = place ? await collectChanges(context, { name, place }, isBest, addTask) : undefined;
    let answer = '';
    if (isBest) {
      if (changes && !changes.isFullyMerged) isOk = false;
      await outputs.save(`${ref}-answer`, result.answer);
      answer = outputs.excerpt(`${ref}-answer`, { limit: MAX_ANSWER_BYTES });
    }
    sections.push([prompts.outcomeLine(name, result), answer, changes?.text].filter(Boolean).join('\n'));
  }
  return { text: sections.join('\n\n'), isOk, outcomes: subagents.map(({ result }) => result.outcome) };
}

/** Merge a worktree's changes if `shouldMerge`. Changes that are not merged are saved. `text` says what became of them. */
async function collectChanges(
  context: TeamContext,
  subagent: SubagentWithWorktree,
  shouldMerge: boolean,
  addTask: AddTask,
): Promise<{ isFullyMerged: boolean; text: string }> {
  const { name, place } = subagent;
  const worktree = gitOf(context).at(place.folder);
  const merge: SubagentMergeResult | undefined = shouldMerge ? await mergeSubagent(subagent, context) : undefined;
  const isMerged = merge?.how === 'merged';

  let notes = isMerged
    ? prompts.ignoredFilesDropped(await worktree.moveIgnoredFiles(context.run.folder))
    : await saveChangesOnRef(subagent, context);
  if (merge?.how === 'conflict') {
    const title = prompts.mergeConflict(name, merge.files, notes);
    notes = `${title}\n${await addTask(title)}`;
  }
  const submodules = await worktree.takeSubmoduleChanges(name, isMerged ? context.run.folder : undefined);
  if (submodules) notes = `${notes}\n${prompts.submoduleChanges(submodules)}`.trim();

  const summary = merge && merge.how !== 'conflict' ? merge.text : '';
  return {
    isFullyMerged: isMerged && submodules?.isApplied !== false,
    text: [summary, notes].filter(Boolean).join('\n'),
  };
}
