// Yielding to the event loop during long synchronous work, so that requests and commands can go on.
import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 4;

/** Use it as `if (pacer.isDue()) await pacer.pause()`, which saves an `await` for each of a million files. */
export function createPacer(): { isDue(): boolean; pause(): Promise<void> } {
  let sliceEndsAt = performance.now() + SLICE_MS;
  return {
    isDue: () => performance.now() > sliceEndsAt,
    async pause() {
      await nextTurn();
      sliceEndsAt = performance.now() + SLICE_MS;
    },
  };
}
