// Waits for a promise, such as a person's answer, and gives up as soon as a signal aborts.

export function untilAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  const settled = new AbortController();
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason), { signal: settled.signal });
    promise.then(resolve, reject);
  }).finally(() => settled.abort());
}
