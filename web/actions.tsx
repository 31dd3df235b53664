// What can be done to a run from here: answer, steer, resume, cancel, roll back and fork.
import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Action, Done } from '../src/inspector/protocol.ts';
import { listed } from '../src/util/text.ts';
import type { Overview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { linkTo, Problem, Text, useKeys } from './parts.tsx';

function useAction(id: string): {
  act(action: Action): Promise<boolean>;
  isBusy: boolean;
  done?: Done;
  said: JSX.Element;
} {
  const [{ isBusy = false, done, error }, set] = useState<{ isBusy?: boolean; done?: Done; error?: string }>({});
  async function act(action: Action): Promise<boolean> {
    set({ isBusy: true });
    const next = await api.act(id, action).then(
      (value) => ({ done: value }),
      ({ message }: Error) => ({ error: message }),
    );
    set(next);
    if ('done' in next && next.done.open) location.assign(linkTo(next.done.open));
    return 'done' in next;
  }
  return {
    act,
    isBusy,
    done,
    said: done ? (
      <p class="aside" role="status">
        {printable(done.text)}
      </p>
    ) : (
      <Problem text={error} />
    ),
  };
}

export function Actions({ run: { id, standing, question, label } }: { run: Overview }): JSX.Element | null {
  const { act, isBusy, said } = useAction(id);
  const field = useRef<HTMLInputElement>(null);
  useKeys({ s: () => field.current?.focus() });
  const isLive = standing === 'running';
  if (label && !isLive && !question) return null;

  async function send(action: (words: string) => Action): Promise<void> {
    if ((await act(action(field.current?.value ?? ''))) && field.current) field.current.value = '';
  }
  const answer = (isAllowed: boolean, isAlways = false) =>
    question &&
    send((reason) => ({ kind: 'answer', ...question, isAllowed, isAlways, reason: isAllowed ? undefined : reason }));
  const hint = question
    ? 'To deny: what it should do instead'
    : isLive
      ? 'Steer it'
      : standing === 'done'
        ? 'Ask for more'
        : 'A message, if you like';
  return (
    <form
      class={question ? 'actions card is-asking' : 'actions'}
      onSubmit={(event) => {
        event.preventDefault();
        void (question ? answer(false) : send((words) => ({ kind: 'say', words })));
      }}
    >
      {question && (
        <div class="question">
          <strong>It wants to</strong>
          <Text>{question.what}</Text>
        </div>
      )}
      <fieldset disabled={isBusy}>
        {question && (
          <button type="button" class="primary" onClick={() => answer(true)}>
            Approve
          </button>
        )}
        {question && (
          <button type="button" onClick={() => answer(true, true)}>
            Always
          </button>
        )}
        <input
          ref={field}
          placeholder={hint}
          aria-label={hint}
          required={isLive || standing === 'done'}
          onKeyDown={({ key, currentTarget }) => key === 'Escape' && currentTarget.blur()}
        />
        <button type="submit">{question ? 'Deny' : isLive || standing === 'done' ? 'Send' : 'Resume'}</button>
        {isLive && (
          <button type="button" onClick={() => act({ kind: 'cancel' })}>
            Cancel the run
          </button>
        )}
      </fieldset>
      {said}
    </form>
  );
}

function Dialog({
  name,
  title,
  submit,
  children,
}: {
  name: string;
  title: string;
  submit(fields: Record<string, string>): void;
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
            submit(
              Object.fromEntries([...new FormData(event.currentTarget)].map(([key, value]) => [key, String(value)])),
            );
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
  run: Overview;
  step: number;
}): JSX.Element {
  const [back, fork] = [useAction(id), useAction(id)];
  const conflicts = back.done?.conflicts;
  return (
    <>
      {standing !== 'running' && (
        <Dialog
          name="Roll back"
          title={step ? `Roll back to the end of step ${step}` : 'Roll back to before the run'}
          submit={({ force }) => back.act({ kind: 'rollback', step, force: Boolean(force) })}
        >
          <p>
            The files that the run changed later are put back. The conversation stays, and a rollback can be undone.
          </p>
          {back.said}
          {conflicts && (
            <label class="choice">
              <input type="checkbox" name="force" />{' '}
              {printable(`Also overwrite what someone has changed since: ${listed(conflicts, 10)}`)}
            </label>
          )}
        </Dialog>
      )}
      {kind === 'run' && (
        <Dialog
          name="Fork"
          title={`Fork after step ${step}`}
          submit={({ into = '', words, model }) => fork.isBusy || fork.act({ kind: 'fork', step, into, words, model })}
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
          {fork.said}
        </Dialog>
      )}
    </>
  );
}
