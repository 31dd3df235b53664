// Keeps the index up to date with the files. Scanning a large workspace is slow, so it is done while the model thinks,
// and a query waits for it only if the index is stale.
import type { Store } from './store.ts';

/** The time limit of one refresh. After it, a query is answered from the files indexed so far. */
const BUILD_MS = 60_000;
/** Others may change files too, so a query waits for a new refresh if the last one is older than this. */
const TRUSTED_MS = 60_000;
/** A background refresh starts if the last one is older than this. */
const RENEWED_MS = 5000;

export interface Follower {
  store: Store;
  /** Marks the index as stale, because any file may have changed. */
  invalidate(): void;
  /** Starts a refresh in the background if one is due. */
  prepare(): void;
  /** Resolves when the index can be queried, with the number of files that are not indexed yet. */
  current(): Promise<number>;
}

export function follow(store: Store, signal: AbortSignal): Follower {
  let changedAt = 0;
  /** When the last complete refresh began. */
  let sureAt = -Infinity;
  let running: Promise<number> | undefined;
  const isFreshFor = (ms: number): boolean => sureAt >= changedAt && performance.now() - sureAt < ms;

  function refresh(): Promise<number> {
    const began = performance.now();
    running ??= store
      .refresh(began + BUILD_MS, signal)
      .then((left) => {
        if (!left) sureAt = began;
        return left;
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
    prepare() {
      if (!isFreshFor(RENEWED_MS)) refresh().catch(() => {}); // The next query reports it.
    },
    async current() {
      if (isFreshFor(TRUSTED_MS)) return 0;
      const left = await refresh();
      // A refresh that was already running may have begun before the last change, and then another is needed.
      if (!left && sureAt < changedAt) return refresh();
      return left;
    },
  };
}
