// The buttons that act on a step: roll back to it, or fork from it.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber } from '../src/util/text.ts';
import type { RunOverview } from '../src/views/overview.ts';
import { ErrorMessage } from './components.tsx';
import { Dialog } from './dialog.tsx';
import { runHref } from './format.ts';
import { RollbackDialog } from './rollback-dialog.tsx';
import { useAction } from './use-action.tsx';

export function StepActions({ run, step }: { run: RunOverview; step: number }): JSX.Element {
  // A dialog keeps the step at which it was opened, while the page goes on following a live run.
  const [opened, setOpened] = useState<{ dialog: 'rollback' | 'fork'; step: number }>();
  const close = (): void => setOpened(undefined);
  return (
    <>
      {!run.isLive && Array.isArray(run.findings.changes) && (
        <button type="button" onClick={() => setOpened({ dialog: 'rollback', step })}>
          Roll back…
        </button>
      )}
      {run.kind === 'run' && (
        <button type="button" onClick={() => setOpened({ dialog: 'fork', step })}>
          Fork…
        </button>
      )}
      {opened?.dialog === 'rollback' && <RollbackDialog id={run.id} to={opened.step} onClose={close} />}
      {opened?.dialog === 'fork' && <ForkDialog run={run} step={opened.step} onClose={close} />}
    </>
  );
}

function ForkDialog({ run, step, onClose }: { run: RunOverview; step: number; onClose(): void }): JSX.Element {
  const { send, isBusy, error } = useAction();
  async function fork(fields: FormData): Promise<void> {
    const [into = '', message, model] = ['into', 'message', 'model'].map((name) => String(fields.get(name)));
    const result = await send(run.id, { kind: 'fork', step, into, message, model });
    if (result?.open) location.assign(runHref(result.open));
  }
  return (
    <Dialog title={`Fork after step ${formatNumber(step)}`} submitLabel="Fork" {...{ isBusy, onClose }} onSubmit={fork}>
      <p>A new run goes on from this step's files and context.</p>
      <label>
        A new folder <input name="into" required defaultValue={`${run.folder}-fork`} />
      </label>
      <label>
        A message <input name="message" placeholder="optional" />
      </label>
      <label>
        Another model <input name="model" placeholder="optional: PROVIDER/NAME" />
      </label>
      <ErrorMessage text={error} />
    </Dialog>
  );
}
