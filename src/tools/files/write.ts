// The `write` tool. It replaces a file only if the model has seen all of its current text.

import * as z from 'zod';
import { MASK_PATTERN } from '../../core/secrets/masker.ts';
import { unmaskContent } from '../../core/secrets/unmask.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type ToolResult } from '../../core/tool.ts';
import { statOf } from '../../util/paths.ts';
import { pluralize } from '../../util/text.ts';
import { EMPTY_TEXT_FILE } from '../../workspace/files/text-file.ts';
import { numberLines, splitLines } from './lines.ts';
import { decodeText, type LoadedFile, loadFile, locateFile } from './load.ts';
import { saveChange } from './save.ts';
import { keepLineEndings } from './splice.ts';
import { type FilesState, fileSeen } from './state.ts';

/** A file up to this length is shown with the refusal, which saves the step of reading it. */
const MAX_INLINE_FILE_CHARS = 4000;

const input = z.object({ path: z.string().min(1), content: z.string() });

export const writeTool = defineTool<z.infer<typeof input>, FilesState>({
  name: 'write',
  description: 'Create a file, with its folders, or replace one that you have read. Use edit for part of a file.',
  input,
  example: { path: 'notes/todo.md', content: '# To do\n' },
  readOnly: false,
  target: 'path',
  timeout: 60,

  async run({ path, content: written }, { own, host }) {
    const { workspace } = host;
    const { secrets, mask } = servicesOf(host).storage;
    const file = await locateFile(workspace, path, { toWrite: true });
    const old = statOf(file.target) ? await loadFile(workspace, file) : undefined;
    const before = old ? decodeText(old) : EMPTY_TEXT_FILE;
    const content = MASK_PATTERN.test(written)
      ? unmaskContent(written, before.text, secrets.find(before.text))
      : written;
    const text = keepLineEndings(before.text, before.bom ? content.replace(/^\ufeff/, '') : content);

    if (old && text === before.text) return `${file.name} already has this text. Its line ends and encoding are kept.`;
    const seenFile = own.seenFiles[file.target];
    if (old && before.text) {
      if (!seenFile) return refuseUnseenFile(old, mask(before.text), 'exists, and you have not read it');
      if (seenFile.digest !== old.digest)
        return refuseUnseenFile(old, mask(before.text), 'has changed since you read it');
      if (seenFile.isOutOfView) return refuseUnseenFile(old, mask(before.text), 'is no longer in your view');
      if (seenFile.unreadFrom)
        return refuseUnseenFile(
          old,
          mask(before.text),
          `has lines that you have not read, from ${seenFile.unreadFrom} on`,
        );
    }
    const report = `${old ? 'Replaced' : 'Created'} ${file.name} (${pluralize(splitLines(content).length, 'line')}).`;
    return saveChange({ file, before, text, seenFile: {}, report }, own);
  },
});

function refuseUnseenFile({ name, target, digest }: LoadedFile, text: string, why: string): ToolResult {
  if (text.length > MAX_INLINE_FILE_CHARS) return failed(`Not written: ${name} ${why}. Read it first, or use edit.`);
  const lines = numberLines(splitLines(text), 1, Infinity).text;
  const advice = 'Write it again, keeping what should stay. It now reads:';
  return failed(`Not written: ${name} ${why}. ${advice}\n${lines}`, [fileSeen({ path: target, digest })]);
}
