// The tab of a queue's tasks: those that need the user first, each with its branch and its proof, and a way to send it back.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RunOverview, TaskRow } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { exportedRuns } from './api.ts';
import { StatusBadge } from './components.tsx';
import { runHref } from './format.ts';
import { useAction } from './use-action.tsx';

export function TaskBoard({ run }: { run: RunOverview }): JSX.Element {
  return (
    <div class="scroll">
      {run.tasks?.map((task) => (
        <TaskTile key={task.name} task={task} queue={run.id} />
      ))}
    </div>
  );
}

function TaskTile({ task, queue }: { task: TaskRow; queue: string }): JSX.Element {
  const { name, title, status, branch, run, lines, figures } = task;
  const [isWriting, setWriting] = useState(false);
  const { send, isBusy, feedback } = useAction(queue);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const words = String(new FormData(event.currentTarget as HTMLFormElement).get('words'));
    if (await send({ kind: 'send-back', task: name, words })) setWriting(false);
  }

  return (
    <article class={`card tile is-task is-${status}`} aria-label={name}>
      <header>
        <StatusBadge status={status} />
        <a href={run && runHref(run)}>
          <strong>{printable(title)}</strong>
        </a>
        {!exportedRuns && run && !isWriting && (
          <button type="button" onClick={() => setWriting(true)}>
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
      {isWriting && (
        <form class="actions" onSubmit={submit}>
          <fieldset disabled={isBusy}>
            <input name="words" placeholder="What it should do" aria-label="What it should do" required />
            <button type="submit">Send</button>
          </fieldset>
        </form>
      )}
      {isWriting && feedback}
    </article>
  );
}
