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

/**
 * Makes `instanceof` recognise this error from every copy of its class. The CLI, the library that a plugin imports and
 * the cluster package are bundled apart, so each has its own copy.
 */
export function shareAcrossBundles(type: abstract new (...args: never[]) => Error, name: string): void {
  const brand = Symbol.for(`longrein.${name}`);
  Object.defineProperty(type.prototype, brand, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: typeof type, value: unknown): boolean {
      if (!(value instanceof Error)) return false;
      // A subclass inherits this method, and keeps the usual meaning.
      return this === type ? brand in value : Object.prototype.isPrototypeOf.call(this.prototype, value);
    },
  });
}

shareAcrossBundles(UsageError, 'UsageError');
shareAcrossBundles(BusyError, 'BusyError');
shareAcrossBundles(StorageError, 'StorageError');

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): unknown => (error instanceof Error && 'code' in error ? error.code : undefined);
