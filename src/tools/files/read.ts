// The `read` tool: a page of a text file, an image, or the listing of a directory.

import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import { servicesOf } from '../../core/services.ts';
import { defineTool, type ToolResult } from '../../core/tool.ts';
import { detectImageType, MAX_IMAGE_BYTES } from '../../util/images.ts';
import { outputByteLimit } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { formatBytes, formatNumber, pluralize } from '../../util/text.ts';
import { MAX_VIEW_BYTES, numberLines, splitLines } from './lines.ts';
import { decodeText, type LoadedFile, type LocatedFile, loadFile, locateFile } from './load.ts';
import { fileSeen } from './state.ts';

const MAX_DIRECTORY_ENTRIES = 400;

export const readTool = defineTool({
  name: 'read',
  description: 'Read a page of a file as numbered lines, from line offset on; view an image; or list a folder.',
  input: z.object({ path: z.string(), offset: z.int().optional(), limit: z.int().optional() }),
  example: { path: 'src/app.ts', offset: 120, limit: 80 },
  readOnly: true,
  target: 'path',
  timeout: 30,

  async run({ path, offset = 1, limit = 0 }, { run, settings, host }) {
    const { workspace } = host;
    const { mask } = servicesOf(host).storage;
    const file = await locateFile(workspace, path);
    const page = {
      offset,
      limit: limit > 0 ? limit : Number(settings.readLines),
      maxBytes: outputByteLimit(run, MAX_VIEW_BYTES),
    };
    if (statOf(file.target)?.isDirectory()) return { text: await listDirectory(file, page), touched: [file.path] };

    const loaded = await loadFile(workspace, file);
    const { lines, ...result }: PageResult = readImage(loaded) ?? readTextPage(loaded, page, mask);
    return { ...result, touched: [file.path], events: [fileSeen({ path: file.target, digest: loaded.digest, lines })] };
  },
});

type PageRequest = { offset: number; limit: number; maxBytes: number };
/** `lines` holds the first line shown, the last line shown, and the number of lines in the file. */
type PageResult = ToolResult & { lines?: [number, number, number] };

function readTextPage(
  loaded: LoadedFile,
  { offset, limit, maxBytes }: PageRequest,
  mask: (text: string) => string,
): PageResult {
  const { text, encoding } = decodeText(loaded);
  // Mask before cutting the page, because part of a secret would not be recognised.
  const lines = splitLines(mask(text));
  if (!lines.length) return { text: `${loaded.name} is empty.` };
  if (offset > lines.length)
    throw new Error(`${loaded.name} has only ${pluralize(lines.length, 'line')}. Use a smaller offset.`);

  const first = Math.max(offset < 0 ? lines.length + offset + 1 : offset, 1);
  const view = numberLines(lines, first, first + limit - 1, maxBytes);
  const output = [view.text];
  if (view.last < lines.length)
    output.push(`[Lines ${first}-${view.last} of ${formatNumber(lines.length)}. Go on with offset ${view.last + 1}.]`);
  if (view.hasClippedLine) output.push("[For the rest of a long line, use bash: sed -n 'LINEp' FILE | cut -c FROM-TO]");
  if (encoding === 'latin1') output.push('[The file is not UTF-8. It is shown as Latin-1, and edits keep its bytes.]');
  return { text: output.join('\n'), lines: [first, view.last, lines.length] };
}

/** Returns undefined if the file is not an image. */
function readImage({ name, bytes }: LoadedFile): ToolResult | undefined {
  const mediaType = detectImageType(bytes);
  if (!mediaType) return undefined;
  if (bytes.length > MAX_IMAGE_BYTES) {
    throw new Error(
      `${name} has ${formatBytes(bytes.length)}. Read a copy that is scaled down to under ${formatBytes(MAX_IMAGE_BYTES)}.`,
    );
  }
  return { text: `${name} (${mediaType}, ${formatBytes(bytes.length)})`, images: [{ data: bytes, mediaType }] };
}

async function listDirectory({ name, target }: LocatedFile, { offset, limit }: PageRequest): Promise<string> {
  const entries = await readdir(target, { withFileTypes: true });
  if (!entries.length) return `${name} is an empty folder.`;
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
  const start = Math.max(offset, 1) - 1;
  const end = start + Math.min(limit, MAX_DIRECTORY_ENTRIES);
  const rest = end < names.length ? [`[${formatNumber(names.length - end)} more. Go on with offset ${end + 1}.]`] : [];
  return [
    `${name} is a folder of ${pluralize(names.length, 'entry', 'entries')}:`,
    ...names.slice(start, end),
    ...rest,
  ].join('\n');
}
