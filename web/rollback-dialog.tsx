// The dialog of a rollback: first what it would do, then exactly that, and then the offer to undo it.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { InspectorActionResult, RollbackPreview } from '../src/inspector/protocol.ts';
import { formatNumber, pluralize } from '../src/util/text.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { ErrorMessage, Text } from './components.tsx';
import { Dialog } from './dialog.tsx';
import { useLoader } from './hooks.ts';
import { useAction } from './use-action.tsx';

type RollbackTarget = number | 'undo';

interface RollbackDialogProps {
  id: string;
  to: RollbackTarget;
  onClose(): void;
}

function titleOf(to: RollbackTarget): string {
  if (to === 'undo') return 'Undo the last rollback';
  return to ? `Roll back to the end of step ${formatNumber(to)}` : 'Roll back to before the run';
}

export function RollbackDialog({ id, to, onClose }: RollbackDialogProps): JSX.Element {
  const { send, isBusy, error } = useAction();
  const [refusals, setRefusals] = useState(0);
  const [outcome, setOutcome] = useState<InspectorActionResult['rolledBack']>();
  const [isUndoing, setUndoing] = useState(false);
  const { value, error: previewError } = useLoader(() => api.act(id, { kind: 'preview-rollback', to }), [refusals]);
  if (isUndoing) return <RollbackDialog id={id} to="undo" onClose={onClose} />;

  const preview = value?.preview;
  async function rollBack(fields: FormData): Promise<void> {
    const overwrite = fields.getAll('overwrite').map(String);
    const result = await send(id, { kind: 'rollback', to, digest: preview?.digest ?? '', overwrite });
    if (result) setOutcome(result.rolledBack);
    else setRefusals(refusals + 1);
  }

  const isPossible = preview && !outcome && !isEmpty(preview);
  const submitLabel = to === 'undo' ? 'Undo' : 'Roll back';
  return (
    <Dialog
      title={titleOf(to)}
      submitLabel={isPossible ? submitLabel : undefined}
      {...{ isBusy, onClose }}
      onSubmit={rollBack}
    >
      <ErrorMessage text={previewError ?? error} />
      {!preview && !previewError && <p class="aside">Looking at the files…</p>}
      {preview && !outcome && <Preview key={preview.digest} preview={preview} />}
      {outcome && (
        <>
          <p class="spread" role="status">
            {pluralize(outcome.files, 'file')} restored.
            {to !== 'undo' && outcome.files > 0 && (
              <button type="button" onClick={() => setUndoing(true)}>
                Undo…
              </button>
            )}
          </p>
          <PathList title="Could not be restored" paths={outcome.uncovered} />
        </>
      )}
    </Dialog>
  );
}

const isEmpty = ({ deleted, restored, merged, conflicts, git }: RollbackPreview): boolean =>
  [deleted, restored, merged, conflicts, git].every((list) => !list.length);

const Preview = ({ preview }: { preview: RollbackPreview }): JSX.Element => (
  <>
    <p>{isEmpty(preview) ? 'No file needs restoring.' : 'The conversation stays, and this can be undone.'}</p>
    <PathList title="Will be deleted" paths={preview.deleted} />
    <PathList title="Will be restored" paths={preview.restored} />
    <PathList title="Will be restored, keeping your later edits" paths={preview.merged} />
    <PathList title="Will be restored in git" paths={preview.git} />
    {preview.conflicts.length > 0 && (
      <section aria-label="In conflict">
        <h3>
          In conflict <small>{formatNumber(preview.conflicts.length)}</small>
        </h3>
        <p class="aside">Someone else has changed these too. Each stays as it is unless you tick it.</p>
        <div class="paths">
          {preview.conflicts.map(({ path, wouldBeDeleted }) => (
            <label key={path} class="choice">
              <input type="checkbox" name="overwrite" value={path} /> Also {wouldBeDeleted ? 'delete' : 'overwrite'}{' '}
              <code>{printable(path)}</code>
            </label>
          ))}
        </div>
      </section>
    )}
    <PathList title="Cannot be restored, and will stay" paths={preview.uncovered} />
  </>
);

const PathList = ({ title, paths }: { title: string; paths: string[] }): JSX.Element | null =>
  paths.length ? (
    <section aria-label={title}>
      <h3>
        {title} <small>{formatNumber(paths.length)}</small>
      </h3>
      <div class="paths">
        <Text>{paths.join('\n')}</Text>
      </div>
    </section>
  ) : null;
