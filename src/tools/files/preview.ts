// The diff that a call of `edit` or `write` would make, for the user who is asked to approve it.

import type { ResolvedCall } from '../../core/calls.ts';
import type { Host } from '../../core/host.ts';
import { maskFileText } from '../../core/secrets/settings-files.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { formatNumber, pluralize } from '../../util/text.ts';
import { editTool } from './edit.ts';
import { decodeText, loadFile, locateFile } from './load.ts';
import { replaceText, withLf } from './splice.ts';
import { writeTool } from './write.ts';

const MAX_DIFF_LINES = 300;
const MAX_DIFF_CHARS = 30_000;
const DIFF_TIMEOUT_MS = 2000;

/** The hunks of a unified diff, with secrets masked. A line in square brackets says what is left out. */
export async function previewChange({ tool, input }: ResolvedCall, host: Host): Promise<string | undefined> {
  if (tool.name !== editTool.name && tool.name !== writeTool.name) return undefined;
  const { workspace } = host;
  const { secrets, mask } = servicesOf(host).storage;
  let before: string;
  let maskText = mask;
  try {
    const file = await locateFile(workspace, String(input.path));
    await secrets.refresh(workspace.root, [file.target]);
    maskText = (text) => maskFileText(file.name, mask(withLf(text)));
    // Whole texts are masked, because the part of a secret that a hunk shows would not be recognised.
    before = statOf(file.target) ? maskText(decodeText(await loadFile(workspace, file)).text) : '';
  } catch (error) {
    return `[No diff can be shown: ${messageOf(error)}]`;
  }
  if (tool.name === writeTool.name) return formatHunks(before, maskText(String(input.content)));

  const [from, to] = [String(input.old_string), String(input.new_string)];
  const edited = from ? replaceText(before, from, to, input.replace_all === true) : undefined;
  if (edited?.kind === 'done') return formatHunks(before, maskText(edited.text));
  return `[The text to replace has no single place in the file.]\n${await formatHunks(maskText(from), maskText(to))}`;
}

async function formatHunks(before: string, after: string): Promise<string> {
  const { structuredPatch } = await import('diff');
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, timeout: DIFF_TIMEOUT_MS });
  if (!patch) {
    const added = after.split('\n').map((line) => `+${line}`);
    return bounded(['[Too much differs for a diff. This is the new text.]', ...added]);
  }
  const lines = patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldLines ? oldStart : oldStart - 1},${oldLines} +${newLines ? newStart : newStart - 1},${newLines} @@`,
    ...lines,
  ]);
  return lines.length ? bounded(lines) : '[No line changes, unless in a masked secret.]';
}

function bounded(lines: string[]): string {
  const whole = lines.join('\n');
  const shown = lines.slice(0, MAX_DIFF_LINES).join('\n').slice(0, MAX_DIFF_CHARS);
  if (shown === whole) return whole;
  const moreLines = pluralize(lines.length - shown.split('\n').length, 'more line');
  return `${shown.toWellFormed()}\n[Not shown: ${moreLines}, ${formatNumber(whole.length - shown.length)} characters.]`;
}
