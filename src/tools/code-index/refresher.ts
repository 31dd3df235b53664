// Keeps the index up to date with the files. Scanning a large workspace is slow, so it is done while the model thinks,
// and a query waits for it only if the index is stale.
import type { CodeIndexStore } from './store.ts';

/** The time limit of one refresh. After it, a query is answered from the files indexed so far. */
const MAX_REFRESH_MS = 60_000;
/** Others may change files too, so a query waits for a new refresh if the last one is older than this. */
const MAX_INDEX_AGE_MS = 60_000;
/** A background refresh starts if the last one is older than this. */
const BACKGROUND_REFRESH_AFTER_MS = 5000;

export interface IndexRefresher {
  store: CodeIndexStore;
  /** Marks the index as stale, because any file may have changed. */
  invalidate(): void;
  /** Starts a refresh in the background if one is due. */
  refreshInBackground(): void;
  /** Resolves when the index can be queried, with the number of files that are not indexed yet. */
  ensureFresh(): Promise<number>;
}

export function createRefresher(store: CodeIndexStore, signal: AbortSignal): IndexRefresher {
  let changedAt = 0;
  /** When the last complete refresh began. */
  let refreshedAt = -Infinity;
  let running: Promise<number> | undefined;
  const isFreshFor = (ms: number): boolean => refreshedAt >= changedAt && performance.now() - refreshedAt < ms;

  function refresh(): Promise<number> {
    const startedAt = performance.now();
    running ??= store
      .refresh(startedAt + MAX_REFRESH_MS, signal)
      .then((remaining) => {
        if (!remaining) refreshedAt = startedAt;
        return remaining;
      })
      .finally(() => {
        running = undefined;
      });
    return running;
  }

  return {
    store,
    invalidate() {
      changedAt = performance.now();
    },
    refreshInBackground() {
      if (!isFreshFor(BACKGROUND_REFRESH_AFTER_MS)) refresh().catch(() => {}); // The next query reports it.
    },
    async ensureFresh() {
      if (isFreshFor(MAX_INDEX_AGE_MS)) return 0;
      const remaining = await refresh();
      // A refresh that was already running may have begun before the last change, and then another is needed.
      if (!remaining && refreshedAt < changedAt) return refresh();
      return remaining;
    },
  };
}
