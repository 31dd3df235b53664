// A modal form. It is open for as long as it is mounted, so nothing that was typed or ticked in it outlives it.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export function Dialog({
  title,
  submitLabel,
  isBusy,
  onSubmit,
  onClose,
  children,
}: {
  title: string;
  /** Without it, the dialog can only be closed. */
  submitLabel?: string;
  isBusy: boolean;
  onSubmit(fields: FormData): void;
  onClose(): void;
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (submitLabel && !isBusy) onSubmit(new FormData(event.currentTarget));
        }}
      >
        <h2>{title}</h2>
        {children}
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          {submitLabel && (
            <button type="submit" class="primary" disabled={isBusy}>
              {submitLabel}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
