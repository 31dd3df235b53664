// The words that a queue gives to a task's model, and to git.
import { clip, formatList, oneLine } from '../../util/text.ts';
import type { TaskResult } from './events.ts';
import type { TaskRecord } from './state.ts';

const MAX_SUBJECT_CHARS = 72;
const MAX_PARAGRAPH_CHARS = 3000;

export const SYSTEM_SECTION =
  "You do one task of a queue, in a git worktree of your own. Longrein commits your work to a branch, so you need not. Git's branches and stash are shared with others: leave them alone. Your answer goes into the commit message, so say in it what you changed and why.";

const messagesOf = ({ messages, attempt }: TaskRecord): string[] => messages.slice(0, attempt?.messages);

/** Only the user's words, which is all that a reviewer may read. */
export const briefOf = (task: TaskRecord): string =>
  [
    task.text,
    task.context && `The list that this task is from says around it:\n${task.context}`,
    ...messagesOf(task).map((text) => `The user has added: ${text}`),
  ]
    .filter(Boolean)
    .join('\n\n');

export function taskFor(task: TaskRecord): string {
  const { previous } = task.attempt ?? {};
  return [
    briefOf(task),
    task.after.length > 0 && `The files already have the finished work of these tasks: ${formatList(task.after, 10)}.`,
    previous && `An earlier run at this task has ended as ${previous.outcome}. ${previous.reason}`,
    previous?.answer && `Its last words were:\n${previous.answer}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

const indent = (text: string): string => clip(text, MAX_PARAGRAPH_CHARS).replace(/^(?=.)/gm, '    ');

/** `proofLine` says what the check has shown. */
export function commitMessage(task: TaskRecord, { outcome, reason, answer }: TaskResult, proofLine: string): string {
  const request = messagesOf(task).at(-1);
  const isRework = request !== undefined && task.attempt?.previous?.outcome === 'done';
  const title = oneLine(isRework ? `Rework: ${task.title}` : task.title, MAX_SUBJECT_CHARS);
  const paragraphs = [
    outcome === 'done' ? title.replace(/^Unfinished:/, 'Unfinished,') : `Unfinished: ${title}`,
    outcome === 'done' ? answer : reason,
    task.text !== title && `The task was:\n\n${indent(task.text)}`,
    request && `It was sent back with:\n\n${indent(request)}`,
    outcome === 'done' && proofLine,
    `Longrein-Run: ${task.attempt?.run}`,
  ];
  // "git log" would pass a control character on to the terminal.
  return paragraphs
    .filter(Boolean)
    .join('\n\n')
    .replace(/[^\P{Cc}\n\t]/gu, '');
}
