// The form that acts on a whole run: approve or deny a call, steer, resume or cancel.
import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { InspectorAction } from '../src/inspector/protocol.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { Text } from './components.tsx';
import { useShortcuts } from './hooks.ts';
import { useAction } from './use-action.tsx';

/** What the form's text is for, which depends on the state of the run. */
function formLabels({ standing, question, tasks }: RunOverview): { placeholder: string; button: string } {
  if (question) return { placeholder: 'To deny: what it should do instead', button: 'Deny' };
  if (tasks && standing === 'running') return { placeholder: 'Steer all its tasks', button: 'Send' };
  if (tasks)
    return { placeholder: 'To send a task back, TASK: MESSAGE', button: standing === 'done' ? 'Send' : 'Resume' };
  if (standing === 'running') return { placeholder: 'Steer it', button: 'Send' };
  if (standing === 'done') return { placeholder: 'Ask for more', button: 'Send' };
  return { placeholder: 'A message, if you like', button: 'Resume' };
}

export function RunActions({ run }: { run: RunOverview }): JSX.Element | null {
  const { id, standing, question, label } = run;
  const { send, isBusy, feedback } = useAction(id);
  const field = useRef<HTMLInputElement>(null);
  useShortcuts({ s: () => field.current?.focus() });
  const isRunning = standing === 'running';
  // Only a child run has a label, and a child that has ended cannot be resumed from here.
  if (label && !isRunning && !question) return null;

  async function sendAndClear(action: InspectorAction): Promise<void> {
    const succeeded = await send(action);
    if (succeeded && field.current) field.current.value = '';
  }
  function approve(isAlways: boolean): void {
    if (question) void sendAndClear({ kind: 'answer', ...question, isAllowed: true, isAlways });
  }
  function submit(event: Event): void {
    event.preventDefault();
    const text = field.current?.value ?? '';
    if (question) void sendAndClear({ kind: 'answer', ...question, isAllowed: false, isAlways: false, reason: text });
    else void sendAndClear({ kind: 'say', words: text });
  }

  const { placeholder, button } = formLabels(run);
  return (
    <form class={question ? 'actions card is-asking' : 'actions'} onSubmit={submit}>
      {question && (
        <div class="question">
          <strong>It wants to</strong>
          <Text>{question.what}</Text>
        </div>
      )}
      <fieldset disabled={isBusy}>
        {question && (
          <button type="button" class="primary" onClick={() => approve(false)}>
            Approve
          </button>
        )}
        {question && (
          <button type="button" onClick={() => approve(true)}>
            Always
          </button>
        )}
        <input
          ref={field}
          placeholder={placeholder}
          aria-label={placeholder}
          required={isRunning || standing === 'done'}
          onKeyDown={({ key, currentTarget }) => {
            if (key === 'Escape') currentTarget.blur();
          }}
        />
        <button type="submit">{button}</button>
        {isRunning && (
          <button type="button" onClick={() => send({ kind: 'cancel' })}>
            Cancel the run
          </button>
        )}
      </fieldset>
      {feedback}
    </form>
  );
}
