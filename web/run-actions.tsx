// What can be done with a whole run: answer its questions, steer, resume or cancel it, and undo a rollback.
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { oneLine } from '../src/util/text.ts';
import type { ReachedLimit } from '../src/views/limits.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { ErrorMessage } from './components.tsx';
import { useShortcuts } from './hooks.ts';
import { QuestionCard, questionKey } from './question.tsx';
import { RollbackDialog } from './rollback-dialog.tsx';
import { useAction } from './use-action.tsx';

/** A run that is at work or waits for an answer is steered. Otherwise a message resumes it. */
const isSteered = ({ isLive, questions, tasks, label }: RunOverview): boolean =>
  isLive || Boolean(label) || (!tasks && questions.some(({ answer }) => !answer));

function formLabels(run: RunOverview): { placeholder: string; button: string } {
  const { standing, tasks, limits } = run;
  if (isSteered(run)) return { placeholder: tasks ? 'Steer all its tasks' : 'Steer it', button: 'Send' };
  const button = standing === 'done' ? 'Send' : limits.length ? 'Raise and resume' : 'Resume';
  if (tasks) return { placeholder: 'To send a task back, TASK: MESSAGE', button };
  return { placeholder: standing === 'done' ? 'Ask for more' : 'A message, if you like', button };
}

export function RunActions({ run }: { run: RunOverview }): JSX.Element {
  const { id, turn, standing, questions, label, isLive, tasks, limits } = run;
  const control = useAction();
  const [draft, setDraft] = useState('');
  const field = useRef<HTMLInputElement>(null);
  useShortcuts({ s: () => field.current?.focus() });

  async function deliverDraft(): Promise<boolean> {
    if (draft.trim() && !(await control.send(id, { kind: 'steer', message: draft }))) return false;
    setDraft('');
    return true;
  }
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (isSteered(run)) return void (await deliverDraft());
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    const raised = Object.fromEntries(limits.map(({ flag }) => [flag, String(fields.get(flag))]));
    if (await control.send(id, { kind: 'resume', turn, message: draft, limits: raised })) setDraft('');
  }

  const { placeholder, button } = formLabels(run);
  // Only a child run has a label, and a child is resumed by its parent.
  const takesMessages = !label || isLive || questions.length > 0;
  const mayCancel = isLive || (!label && (standing === 'paused' || standing === 'approval'));
  return (
    <>
      {!tasks && questions.length > 0 && (
        <div class="questions">
          {questions.map((question) => (
            <QuestionCard
              key={questionKey(question)}
              question={question}
              control={control}
              beforeAnswer={deliverDraft}
            />
          ))}
        </div>
      )}
      {takesMessages && (
        <form key="message" class="actions" onSubmit={submit}>
          <fieldset disabled={control.isBusy}>
            <input
              ref={field}
              value={draft}
              placeholder={placeholder}
              aria-label={placeholder}
              required={isSteered(run) || standing === 'done'}
              onInput={({ currentTarget }) => setDraft(currentTarget.value)}
              onKeyDown={({ key, currentTarget }) => {
                if (key === 'Escape') currentTarget.blur();
              }}
            />
            {!isSteered(run) && limits.map((limit) => <LimitField key={`${turn} ${limit.flag}`} limit={limit} />)}
            <button type="submit">{button}</button>
            {mayCancel && (
              <button type="button" onClick={() => control.send(id, { kind: 'cancel', turn })}>
                Cancel the run
              </button>
            )}
          </fieldset>
          <WaitingMessages run={run} />
        </form>
      )}
      <ErrorMessage text={control.error} onDismiss={control.dismissError} />
      <RollbackNotice run={run} />
    </>
  );
}

const LimitField = ({ limit: { flag, unit, suggested } }: { limit: ReachedLimit }): JSX.Element => (
  <label class="limit">
    <code>--{flag}</code>
    <input name={flag} defaultValue={suggested} inputMode={unit === 'time' ? 'text' : 'decimal'} required />
  </label>
);

function WaitingMessages({ run: { messages, kind } }: { run: RunOverview }): JSX.Element {
  const label = kind === 'run' ? 'It gets this at its next step' : 'Each of its runs gets this';
  return (
    <>
      {messages.map((text, index) => (
        <p key={index} class="aside">
          {printable(`${label}: ${text}`)}
        </p>
      ))}
    </>
  );
}

function RollbackNotice({ run: { id, rolledBackTo, isLive } }: { run: RunOverview }): JSX.Element {
  const [isUndoing, setUndoing] = useState(false);
  return (
    <>
      {rolledBackTo && !isLive && (
        <p class="notice">
          <span>{printable(`The files have been rolled back to ${oneLine(rolledBackTo, 200)}.`)}</span>
          <button type="button" onClick={() => setUndoing(true)}>
            Undo the rollback…
          </button>
        </p>
      )}
      {isUndoing && <RollbackDialog id={id} to="undo" onClose={() => setUndoing(false)} />}
    </>
  );
}
