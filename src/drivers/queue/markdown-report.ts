// The report of a queue as Markdown.
import { escapeMarkdown, fenced } from '../../util/markdown.ts';
import { describeTask, formatTally, formatTaskFigures, nextSteps, type TaskReport } from './report.ts';

/** A task's part of the report, without a heading. */
export function formatTaskMarkdown(task: TaskReport): string {
  const { outcome, branch, run, after, answer } = task;
  const facts = [
    `Outcome: **${outcome}**`,
    branch && `Branch: \`${branch}\``,
    after.length > 0 && `After: ${after.join(', ')}`,
    ...describeTask(task).map(escapeMarkdown),
    formatTaskFigures(task),
    run && `Run: \`${run}\``,
  ];
  const list = facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join('\n');
  return answer ? `${list}\n\nThe model's own account:\n\n${fenced(answer)}` : list;
}

/** `summary` is a line on the queue as a whole. */
export function formatQueueMarkdown(id: string, summary: string, tasks: TaskReport[]): string {
  const steps = nextSteps(id, tasks).map((line) => line.replace(/: (.*)/, ': `$1`'));
  return [
    `# Queue ${id}: ${formatTally(tasks)}`,
    escapeMarkdown(summary),
    ...tasks.flatMap((task) => [`## ${escapeMarkdown(task.title)}`, formatTaskMarkdown(task)]),
    ...(steps.length ? ['## Next', steps.map((line) => `- ${line}`).join('\n')] : []),
  ].join('\n\n');
}
