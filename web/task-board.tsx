// The tab of a queue's tasks: those that need the user first, each with its question, or its proof and its diff.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { InspectorQuestion, RunOverview, TaskRow } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { exportedRuns } from './api.ts';
import { ErrorMessage, StatusBadge } from './components.tsx';
import { runHref } from './format.ts';
import { QuestionCard, questionKey } from './question.tsx';
import { useAction } from './use-action.tsx';

export function TaskBoard({ run: { id, tasks = [], questions } }: { run: RunOverview }): JSX.Element {
  const [chosenStatus, setChosenStatus] = useState<string>();
  const counts = new Map<string, number>();
  for (const { status } of tasks) counts.set(status, (counts.get(status) ?? 0) + 1);
  const filter = chosenStatus && counts.has(chosenStatus) ? chosenStatus : undefined;
  const questionsOf = ({ run }: TaskRow): InspectorQuestion[] =>
    exportedRuns ? [] : questions.filter((question) => `${question.run}-`.startsWith(`${run}-`));
  return (
    <>
      <div class="filters">
        {[...counts].map(([status, count]) => (
          <button
            key={status}
            type="button"
            aria-pressed={status === filter}
            onClick={() => setChosenStatus(status === filter ? undefined : status)}
          >
            {count} <StatusBadge status={status} />
          </button>
        ))}
      </div>
      <div class="scroll">
        {tasks
          .filter(({ status }) => !filter || status === filter)
          .map((task) => (
            <TaskTile key={task.name} task={task} queue={id} questions={questionsOf(task)} />
          ))}
      </div>
    </>
  );
}

function TaskTile({
  task,
  queue,
  questions,
}: {
  task: TaskRow;
  queue: string;
  questions: InspectorQuestion[];
}): JSX.Element {
  const { name, title, status, branch, run, lines, figures } = task;
  /** The run whose work the user is writing about. */
  const [attempt, setAttempt] = useState<string>();
  const control = useAction();

  async function sendBack(event: Event): Promise<void> {
    event.preventDefault();
    const message = String(new FormData(event.currentTarget as HTMLFormElement).get('message'));
    const result = await control.send(queue, { kind: 'send-back', task: name, attempt: attempt ?? '', message });
    // The user has been told of a newer attempt, and may send the same text for that.
    setAttempt(result ? undefined : run);
  }

  return (
    <article class={`card tile is-task is-${status}`} aria-label={name}>
      <header>
        <StatusBadge status={status} />
        <a class="name" href={run && runHref(run)}>
          <strong>{printable(title)}</strong>
        </a>
        {run && branch && (
          <a class="link" href={runHref(run, 'changes')}>
            Diff
          </a>
        )}
        {!exportedRuns && run && (
          <button type="button" aria-pressed={Boolean(attempt)} onClick={() => setAttempt(attempt ? undefined : run)}>
            Send back
          </button>
        )}
      </header>
      {lines.map((line, index) => (
        <span key={index}>{printable(line)}</span>
      ))}
      <small>
        <code>{branch ?? name}</code> {figures}
      </small>
      {questions.map((question) => (
        <QuestionCard key={questionKey(question)} question={question} control={control} />
      ))}
      {attempt && (
        <form key="send-back" class="actions" onSubmit={sendBack}>
          <fieldset disabled={control.isBusy}>
            <input name="message" placeholder="What it should do" aria-label="What it should do" required />
            <button type="submit">Send</button>
          </fieldset>
        </form>
      )}
      <ErrorMessage text={control.error} onDismiss={control.dismissError} />
    </article>
  );
}
