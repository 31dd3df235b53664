// The `edit` tool.

import * as z from 'zod';
import { MASK } from '../../core/secrets/masker.ts';
import { unmaskEdit } from '../../core/secrets/unmask.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { count, listed } from '../../util/text.ts';
import type { Known } from './known.ts';
import { lineAt, linesOf, numbered } from './lines.ts';
import { asText, load, located } from './load.ts';
import { nearestLine } from './nearest-text.ts';
import { save } from './save.ts';
import { type Replacement, replace, withLf } from './splice.ts';

const input = z.object({
  path: z.string(),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

export const edit = defineTool<z.infer<typeof input>, Known>({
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
    const file = await load(workspace, await located(workspace, path, { toWrite: true }));
    const before = asText(file);

    // A single match is text that the model has seen, whatever else has changed. "All" might take in more.
    const sight = own.sights[file.target];
    const isStale = sight !== undefined && sight.digest !== file.digest;
    if (isStale && all) return failed(`Not changed: ${file.name} has changed since you read it. Read it again first.`);

    const flat = withLf(before.text);
    const meant = MASK.test(from + to)
      ? unmaskEdit({ from: withLf(from), to }, flat, secrets.find(flat))
      : { from, to };
    const result = meant && replace(before.text, meant.from, meant.to, all);
    if (!result || result.kind === 'miss') return failed(miss(file.name, mask(flat), withLf(from), withLf(to)));
    if (result.kind === 'ambiguous') return failed(ambiguous(file.name, flat, result));
    if (result.text === before.text) return failed(`Not changed: ${file.name} already reads so, but for whitespace.`);

    const report =
      done(file.name, flat, result) + (isStale ? '\nOther parts of it have changed since you read it.' : '');
    return save({ file, before, text: result.text, sight: isStale ? undefined : sight, report }, own);
  },
});

function done(name: string, before: string, { text, splices, isLoose }: Replacement & { kind: 'done' }): string {
  const [first] = splices;
  if (!first || splices.length > 1) return `Edited ${name} in ${count(splices.length, 'place')}.`;
  const line = lineAt(before, first.start);
  if (!isLoose) return `Edited ${name} at line ${line}.`;
  const lines = numbered(linesOf(text), line, line + Math.min(linesOf(first.text).length - 1, 20)).text;
  return `Edited ${name} at line ${line}. old_string matched but for whitespace, so check the result:\n${lines}`;
}

function ambiguous(name: string, text: string, { starts, isLoose }: Replacement & { kind: 'ambiguous' }): string {
  const lines = [...new Set(starts.slice(0, 10).map((start) => String(lineAt(text, start))))];
  const places = `${isLoose ? 'but for whitespace ' : ''}at lines ${listed(lines, 10)}${starts.length > 10 ? ' and more' : ''}`;
  const advice = `Quote more of the text around the one you mean${isLoose ? '' : ', or set replace_all'}.`;
  return `Not changed: old_string occurs more than once in ${name}, ${places}. ${advice}`;
}

/** In characters. A step to read so little would cost more than showing it. */
const SHOWN_WHOLE = 1000;

function miss(name: string, text: string, from: string, to: string): string {
  const opening = `Not changed: old_string is not in ${name}.`;
  const wanted = linesOf(from);
  if (wanted.every((line) => /^ *\d+\t/.test(line)))
    return `${opening} Leave out the line numbers and the tab after them.`;

  const lines = linesOf(text);
  const there = to.trim().length > 20 ? text.indexOf(to) : -1;
  const hint = there < 0 ? '' : ` new_string is already there, at line ${lineAt(text, there)}.`;
  const start = nearestLine(lines, wanted);
  if (!start && text.length <= SHOWN_WHOLE)
    return `${opening}${hint} This is the whole file:\n${numbered(lines, 1, lines.length).text}`;
  if (!start) return `${opening}${hint} Nothing in it is alike: read the file again.`;
  const view = numbered(lines, start - 1, start + Math.min(wanted.length, 40));
  return `${opening}${hint} The nearest text, to quote from exactly:\n${view.text}`;
}
