// Waits for a promise, such as a person's answer, and gives up as soon as a signal aborts.

export function untilAborted<T>(answer: Promise<T>, signal: AbortSignal): Promise<T> {
  const over = new AbortController();
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason), { signal: over.signal });
    answer.then(resolve, reject);
  }).finally(() => over.abort());
}
