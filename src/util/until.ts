// Waiting for a person, which a run that is told to stop gives up at once.

export function untilAborted<T>(answer: Promise<T>, signal: AbortSignal): Promise<T> {
  const over = new AbortController();
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason), { signal: over.signal });
    answer.then(resolve, reject);
  }).finally(() => over.abort());
}
