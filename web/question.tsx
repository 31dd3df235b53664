// A question that a run waits on. Give it a `key` from `questionKey`, so that what is typed here goes with its question.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { InspectorQuestion } from '../src/views/overview.ts';
import { printable } from '../src/views/terminal.ts';
import { Text } from './components.tsx';
import { runHref } from './format.ts';
import { PatchLines } from './patch.tsx';
import type { ActionControl } from './use-action.tsx';

export const questionKey = ({ run, ref }: InspectorQuestion): string => `${run} ${ref}`;

export function QuestionCard({
  question,
  control: { send, isBusy },
  beforeAnswer = async () => true,
}: {
  question: InspectorQuestion;
  control: ActionControl;
  /** The answer is sent only if this resolves to true. */
  beforeAnswer?(): Promise<boolean>;
}): JSX.Element {
  const { run, ref, what, asker, answer, always, diff } = question;
  const [draft, setDraft] = useState('');

  async function approve(isAlways: boolean): Promise<void> {
    if (!(await beforeAnswer())) return;
    // The message goes first, so that the run has it at the step after the call.
    if (draft.trim() && !(await send(run, { kind: 'steer', message: draft }))) return;
    setDraft('');
    await send(run, { kind: 'answer', ref, isAllowed: true, isAlways });
  }
  async function deny(event: Event): Promise<void> {
    event.preventDefault();
    if (await beforeAnswer()) await send(run, { kind: 'answer', ref, isAllowed: false, reason: draft });
  }

  return (
    <form class="actions card is-asking" aria-label="Question" onSubmit={deny}>
      <div class="question">
        <strong>
          {asker ? (
            <a class="link" href={runHref(run)}>
              {printable(asker)}
            </a>
          ) : (
            'It'
          )}{' '}
          wants to
        </strong>
        <Text>{what}</Text>
        {diff && <PatchLines patch={diff} />}
      </div>
      {answer ? (
        <p role="status">
          {printable(
            `${answer.isAllowed ? 'Approved' : 'Denied'} by ${answer.by}${answer.reason ? `: ${answer.reason}` : '.'}`,
          )}
        </p>
      ) : (
        <fieldset disabled={isBusy}>
          <button type="button" class="primary" onClick={() => approve(false)}>
            Approve
          </button>
          <button type="button" onClick={() => approve(true)}>
            Always
          </button>
          <input
            value={draft}
            placeholder="To deny: what it should do instead"
            aria-label="To deny: what it should do instead"
            onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          />
          <button type="submit">Deny</button>
        </fieldset>
      )}
      {always && !answer && <small>{printable(`Always covers: ${always}`)}</small>}
    </form>
  );
}
