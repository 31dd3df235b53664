// Waiting for work that may ignore its abort signal.

/** Long enough to end a process tree. */
const GRACE_MS = 4000;

/** Once `signal` has fired, the work has `graceMs` to finish. After that it is left behind, and the signal's reason is thrown. */
export function withAbortGrace<T>(work: T | Promise<T>, signal: AbortSignal, graceMs = GRACE_MS): Promise<T> {
  // Most hooks answer at once, and a listener for each would add up over a step.
  if (typeof (work as Promise<T> | undefined)?.then !== 'function') return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const startGrace = (): void => {
      if (graceMs < Infinity) timer = setTimeout(() => reject(signal.reason), graceMs);
    };
    if (signal.aborted) startGrace();
    else signal.addEventListener('abort', startGrace);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', startGrace);
      });
  });
}
