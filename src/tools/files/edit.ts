// The `edit` tool, and the messages that help the model when its text is ambiguous or not found.

import * as z from 'zod';
import { MASK_PATTERN } from '../../core/secrets/masker.ts';
import { unmaskEdit } from '../../core/secrets/unmask.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { formatList, pluralize } from '../../util/text.ts';
import { lineNumberAt, numberLines, splitLines } from './lines.ts';
import { decodeText, loadFile, locateFile } from './load.ts';
import { findNearestLine } from './nearest-text.ts';
import { saveChange } from './save.ts';
import { type ReplaceResult, replaceText, withLf } from './splice.ts';
import type { FilesState } from './state.ts';

const input = z.object({
  path: z.string(),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

export const editTool = defineTool<z.infer<typeof input>, FilesState>({
  name: 'edit',
  description: 'Replace text in a file. old_string, without line numbers, must occur exactly once unless replace_all.',
  input,
  example: { path: 'src/app.ts', old_string: 'port = 80;', new_string: 'port = 8080;' },
  readOnly: false,
  target: 'path',
  timeout: 60,

  async run({ path, old_string: from, new_string: to, replace_all: all = false }, { own, host }) {
    const { workspace } = host;
    const { secrets, mask } = servicesOf(host).storage;
    if (!from) return failed('old_string is empty. Quote the text to replace, or use write for a whole file.');
    if (from === to) return failed('old_string and new_string are the same, so there is nothing to change.');
    const file = await loadFile(workspace, await locateFile(workspace, path, { toWrite: true }));
    const before = decodeText(file);

    // In a file that has changed, a single match is still text that the model knows. `replace_all` might also hit new
    // text.
    const seenFile = own.seenFiles[file.target];
    const isStale = seenFile !== undefined && seenFile.digest !== file.digest;
    if (isStale && all) return failed(`Not changed: ${file.name} has changed since you read it. Read it again first.`);

    const lfText = withLf(before.text);
    // The model sees secrets masked, so masks in its text are turned back into the file's real values.
    const unmasked = MASK_PATTERN.test(from + to)
      ? unmaskEdit({ from: withLf(from), to }, lfText, secrets.find(lfText))
      : { from, to };
    const result = unmasked ? replaceText(before.text, unmasked.from, unmasked.to, all) : undefined;
    // Text that is quoted from memory must match exactly.
    if (!result || result.kind === 'miss' || (result.isLoose && seenFile?.isOutOfView))
      return failed(describeMiss(file.name, mask(lfText), withLf(from), withLf(to)));
    if (result.kind === 'ambiguous') return failed(describeAmbiguity(file.name, lfText, result));
    if (result.text === before.text) return failed(`Not changed: ${file.name} already reads so, but for whitespace.`);

    const report =
      describeEdit(file.name, lfText, result) + (isStale ? '\nOther parts of it have changed since you read it.' : '');
    return saveChange({ file, before, text: result.text, seenFile: isStale ? undefined : seenFile, report }, own);
  },
});

function describeEdit(
  name: string,
  before: string,
  { text, splices, isLoose }: ReplaceResult & { kind: 'done' },
): string {
  const [first] = splices;
  if (!first || splices.length > 1) return `Edited ${name} in ${pluralize(splices.length, 'place')}.`;
  const line = lineNumberAt(before, first.start);
  if (!isLoose) return `Edited ${name} at line ${line}.`;
  const lines = numberLines(splitLines(text), line, line + Math.min(splitLines(first.text).length - 1, 20)).text;
  return `Edited ${name} at line ${line}. old_string matched but for whitespace, so check the result:\n${lines}`;
}

function describeAmbiguity(
  name: string,
  text: string,
  { starts, isLoose }: ReplaceResult & { kind: 'ambiguous' },
): string {
  const lines = [...new Set(starts.slice(0, 10).map((start) => String(lineNumberAt(text, start))))];
  const places = `${isLoose ? 'but for whitespace ' : ''}at lines ${formatList(lines, 10)}${starts.length > 10 ? ' and more' : ''}`;
  const advice = `Quote more of the text around the one you mean${isLoose ? '' : ', or set replace_all'}.`;
  return `Not changed: old_string occurs more than once in ${name}, ${places}. ${advice}`;
}

/** A file up to this size is shown whole after a miss, which costs less than a step to read it. */
const MAX_INLINE_FILE_CHARS = 1000;

function describeMiss(name: string, text: string, from: string, to: string): string {
  const opening = `Not changed: old_string is not in ${name}.`;
  const wanted = splitLines(from);
  if (wanted.every((line) => /^ *\d+\t/.test(line)))
    return `${opening} Leave out the line numbers and the tab after them.`;

  const lines = splitLines(text);
  // The edit may have been made already. A short new_string could be there by chance.
  const newTextAt = to.trim().length > 20 ? text.indexOf(to) : -1;
  const hint = newTextAt < 0 ? '' : ` new_string is already there, at line ${lineNumberAt(text, newTextAt)}.`;
  const start = findNearestLine(lines, wanted);
  if (!start && text.length <= MAX_INLINE_FILE_CHARS)
    return `${opening}${hint} This is the whole file:\n${numberLines(lines, 1, lines.length).text}`;
  if (!start) return `${opening}${hint} Nothing in it is alike: read the file again.`;
  const view = numberLines(lines, start - 1, start + Math.min(wanted.length, 40));
  return `${opening}${hint} The nearest text, to quote from exactly:\n${view.text}`;
}
