// The page's own Preact hooks: loading data, and keyboard shortcuts.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { exportedRuns } from './api.ts';

type LoadState<T> = { value?: T; error?: string };

/**
 * Loads again whenever one of `dependencies` changes, and with `pollMs` also that long after each response.
 * The previous value stays until the next load has ended.
 */
export function useLoader<T>(
  load: (previous: T | undefined, signal: AbortSignal) => Promise<T>,
  dependencies: unknown[],
  pollMs?: number,
): LoadState<T> {
  const [state, setState] = useState<LoadState<T>>({});
  const loads = useRef({ begun: 0, shown: 0 }).current;
  useEffect(() => {
    const over = new AbortController();
    let timer: number | undefined;
    async function refresh(previous?: T): Promise<void> {
      const number = ++loads.begun;
      const next: LoadState<T> = await load(previous, over.signal).then(
        (value) => ({ value }),
        (error: Error) => ({ value: previous, error: error.message }),
      );
      // A value that is out of date is shown until a newer one is there, since a live run may change faster than it loads.
      if (number < loads.shown || (over.signal.aborted && next.error)) return;
      loads.shown = number;
      setState(next);
      if (pollMs && !over.signal.aborted && !exportedRuns) timer = window.setTimeout(() => refresh(next.value), pollMs);
    }
    void refresh();
    return () => {
      over.abort();
      clearTimeout(timer);
    };
  }, dependencies);
  return state;
}

/** The shortcuts work anywhere but in a field or a dialog. */
export function useShortcuts(handlers: Record<string, () => void>): void {
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const handler = handlers[event.key];
      const isTyping = event.target instanceof Element && event.target.closest('input, textarea, dialog');
      if (!handler || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      handler();
    }
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  });
}
