// Keeps the index in step with the files. Looking over a large workspace takes longer than a query may, so it is done
// while the model thinks, and a query waits for it only if it has to.
import type { Store } from './store.ts';

/** One refresh builds for this long. A query is then answered from what there is. */
const BUILD_MS = 60_000;
/** Others may change files too, so a refresh is trusted only for so long, and renewed in the background after a part of it. */
const TRUSTED_MS = 60_000;
const RENEWED_MS = 5000;

export interface Follower {
  store: Store;
  /** Any file may have changed. */
  invalidate(): void;
  /** Begin a refresh if one is due, and do not wait for it. */
  prepare(): void;
  /** Settles when the index can be asked, with the number of files that it still lacks. */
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
      // The one that was under way may have begun before the last change.
      return left || sureAt >= changedAt ? left : refresh();
    },
  };
}
