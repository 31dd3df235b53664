// Previews the change that an `edit` or `write` call will make, for a user who is watching or is asked to approve it.

import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { maskFileText, settingsFileKind } from '../core/secrets/settings-files.ts';
import { readUserFileBytes } from '../formats/user-files.ts';
import type { JsonObject } from '../util/json.ts';
import { isInside } from '../util/paths.ts';
import { decodeTextFile } from '../workspace/files/text-file.ts';

export interface EditPreview {
  path: string;
  before?: string;
  after: string;
  /** Whether `before` and `after` are the whole file, or only the fragments in the call's arguments. */
  isWholeFile?: boolean;
}

/** With `folder`, the file is read to get its text before the change, so pass it only while the call has not run. */
export function previewEdit(name: string, input: JsonObject, folder?: string): EditPreview | undefined {
  const { path, old_string: old, new_string, content, replace_all } = input;
  if (name !== 'write' && name !== 'edit') return undefined;
  const after = name === 'write' ? content : new_string;
  if (typeof path !== 'string' || typeof after !== 'string') return undefined;
  const before = folder ? readMaskedText(folder, path) : undefined;
  if (name === 'write') return { path, before, after, isWholeFile: true };
  if (!old || !before?.includes(String(old))) return { path, before: String(old ?? ''), after };
  // The replacement is a function so that `$` in the new text has no special meaning.
  const edited = replace_all ? before.replaceAll(String(old), () => after) : before.replace(String(old), () => after);
  return { path, before, after: edited, isWholeFile: true };
}

function readMaskedText(folder: string, path: string): string | undefined {
  try {
    const file = realpathSync(resolve(folder, path));
    // Skip files that may hold secrets, and the journal's files: closing one would release this process's locks on it.
    const name = relative(folder, file);
    if (
      !isInside(folder, file) ||
      settingsFileKind(name) === 'secrets' ||
      /\/(?:lease|locks\/\w+)$|\.db(?:-\w+)?$/.test(file)
    )
      return undefined;
    const text = decodeTextFile(readUserFileBytes(file))?.text.replace(/\r\n?/g, '\n');
    return text && maskFileText(name, text);
  } catch {
    return undefined;
  }
}
