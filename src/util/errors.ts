// The errors that cross layers. Everything else that can go wrong is a typed outcome, not an exception.

/** The caller asked for something that cannot be done as asked. The message names the way out. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** The run, or its workspace, is being driven by another process. */
export class BusyError extends UsageError {
  override name = 'BusyError';
}

/** The data folder could not be read or written. */
export class StorageError extends Error {
  override name = 'StorageError';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): unknown => (error instanceof Error && 'code' in error ? error.code : undefined);
