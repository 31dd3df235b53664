// Telling damaged data from a disk that is full or forbidden, and saying what to do about each.
import { messageOf, StorageError, shareAcrossBundles, UsageError } from '../util/errors.ts';

/** Stored data is not what was written. */
export class DamageError extends Error {}
shareAcrossBundles(DamageError, 'Damage');

/** What SQLite says of a file that it did not write so. A changed byte in a schema shows as a missing table or column. */
const SQLITE_DAMAGE_SIGNS =
  /malformed|corrupt|not a database|unsupported file format|no such (?:table|column|module|tokenizer)|has no column|columns but|already exists|vtable constructor|invalid fts5|ON CONFLICT clause/;

export const isDamage = (error: unknown): boolean =>
  error instanceof DamageError ||
  error instanceof SyntaxError ||
  (error instanceof StorageError
    ? isDamage(error.cause)
    : error instanceof Error && SQLITE_DAMAGE_SIGNS.test(error.message));

/** SQLite reports a file that it cannot grow or create in any of three ways. */
export const isOutOfSpace = (error: unknown): boolean =>
  /disk is full|disk I\/O error|unable to open database|ENOSPC|EDQUOT/.test(messageOf(error));

const ADVICE_FOR_A_RUN = 'Restore it from a backup, or delete its folder. Other runs are not affected.';

/** Runs `work`, and turns any failure into a `StorageError` that names the file. `wayOut` is the advice if it is damaged. */
export function withStorageErrors<T>(path: string, work: () => T, wayOut = ADVICE_FOR_A_RUN): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof UsageError || error instanceof StorageError) throw error;
    const text = isDamage(error)
      ? `is damaged: ${messageOf(error)}. ${wayOut}`
      : `cannot be used: ${messageOf(error)}. Free some space or fix its permissions, or set LONGREIN_HOME to another folder.`;
    throw new StorageError(`${path} ${text}`, { cause: error });
  }
}
