// The dialogs that act on a step: roll back to it, or fork from it.
import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { formatList } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';

import { useAction } from './use-action.tsx';

/** A button that opens a dialog with a form. `name` labels both that button and the one that submits the form. */
function DialogButton({
  name,
  title,
  onSubmit,
  children,
}: {
  name: string;
  title: string;
  onSubmit(fields: Record<string, string>): void;
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        {name}…
      </button>
      <dialog ref={dialog} aria-label={title}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            const fields = [...new FormData(event.currentTarget)].map(([key, value]) => [key, String(value)]);
            onSubmit(Object.fromEntries(fields));
          }}
        >
          <h2>{title}</h2>
          {children}
          <footer>
            <button type="button" onClick={() => dialog.current?.close()}>
              Close
            </button>
            <button type="submit" class="primary">
              {name}
            </button>
          </footer>
        </form>
      </dialog>
    </>
  );
}

export function StepActions({
  run: { id, standing, folder, kind },
  step,
}: {
  run: RunOverview;
  step: number;
}): JSX.Element {
  const rollback = useAction(id);
  const fork = useAction(id);
  const conflicts = rollback.result?.conflicts;
  return (
    <>
      {standing !== 'running' && (
        <DialogButton
          name="Roll back"
          title={step ? `Roll back to the end of step ${step}` : 'Roll back to before the run'}
          onSubmit={({ force }) => rollback.send({ kind: 'rollback', step, force: Boolean(force) })}
        >
          <p>
            The files that the run changed later are restored. The conversation stays, and a rollback can be undone.
          </p>
          {rollback.feedback}
          {conflicts && (
            <label class="choice">
              <input type="checkbox" name="force" />{' '}
              {printable(`Also overwrite what someone has changed since: ${formatList(conflicts, 10)}`)}
            </label>
          )}
        </DialogButton>
      )}
      {kind === 'run' && (
        <DialogButton
          name="Fork"
          title={`Fork after step ${step}`}
          onSubmit={({ into = '', words, model }) => {
            if (!fork.isBusy) void fork.send({ kind: 'fork', step, into, words, model });
          }}
        >
          <p>A new run goes on from this step's files and context.</p>
          <label>
            A new folder <input name="into" required defaultValue={`${folder}-fork`} />
          </label>
          <label>
            A message <input name="words" placeholder="optional" />
          </label>
          <label>
            Another model <input name="model" placeholder="optional: PROVIDER/NAME" />
          </label>
          {fork.feedback}
        </DialogButton>
      )}
    </>
  );
}
