// What a call is about to change in a file, for someone who is watching or is asked.
import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { maskFileText, settingsFileKind } from '../core/secrets/settings-files.ts';
import { bytesAt } from '../formats/user-files.ts';
import type { JsonObject } from '../util/json.ts';
import { isInside } from '../util/paths.ts';
import { decode } from '../workspace/files/text-file.ts';

export interface Edit {
  path: string;
  before?: string;
  after: string;
  /** Otherwise the texts are only what the call's arguments have. */
  isWhole?: boolean;
}

/** Give `folder` only while the call has not run, since its file is then read. */
export function editIn(name: string, input: JsonObject, folder?: string): Edit | undefined {
  const { path, old_string: old, new_string, content, replace_all } = input;
  const after = name === 'write' ? content : name === 'edit' ? new_string : undefined;
  if (typeof path !== 'string' || typeof after !== 'string') return undefined;
  const before = folder && textAt(folder, path);
  if (name === 'write') return { path, before, after, isWhole: true };
  if (!old || !before?.includes(String(old))) return { path, before: String(old ?? ''), after };
  return {
    path,
    before,
    after: before[replace_all ? 'replaceAll' : 'replace'](String(old), () => after),
    isWhole: true,
  };
}

function textAt(folder: string, path: string): string | undefined {
  try {
    const file = realpathSync(resolve(folder, path));
    // Not what may hold secrets, nor a file of the journal's, whose locks would go with the reading.
    const name = relative(folder, file);
    if (
      !isInside(folder, file) ||
      settingsFileKind(name) === 'secrets' ||
      /\/(?:lease|locks\/\w+)$|\.db(?:-\w+)?$/.test(file)
    )
      return undefined;
    const text = decode(bytesAt(file))?.text.replace(/\r\n?/g, '\n');
    return text && maskFileText(name, text);
  } catch {
    return undefined;
  }
}
