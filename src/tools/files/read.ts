// The `read` tool: a page of a text file, an image, or the listing of a directory.

import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import { servicesOf } from '../../core/services.ts';
import { defineTool, type ToolResult } from '../../core/tool.ts';
import { imageTypeOf, LARGEST_IMAGE } from '../../util/images.ts';
import { roomIn } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { count, grouped, size } from '../../util/text.ts';
import { MAX_VIEW_BYTES, numberLines, splitLines } from './lines.ts';
import { decodeText, type Loaded, type LocatedFile, load, located } from './load.ts';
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
    const file = await located(workspace, path);
    const page = {
      offset,
      limit: limit > 0 ? limit : Number(settings.readLines),
      maxBytes: roomIn(run, MAX_VIEW_BYTES),
    };
    if (statOf(file.target)?.isDirectory()) return { text: await listDirectory(file, page), touched: [file.path] };

    const loaded = await load(workspace, file);
    const { lines, ...result }: PageResult = readImage(loaded) ?? readTextPage(loaded, page, mask);
    return { ...result, touched: [file.path], events: [fileSeen({ path: file.target, digest: loaded.digest, lines })] };
  },
});

type PageRequest = { offset: number; limit: number; maxBytes: number };
/** `lines` holds the first line shown, the last line shown, and the number of lines in the file. */
type PageResult = ToolResult & { lines?: [number, number, number] };

function readTextPage(
  loaded: Loaded,
  { offset, limit, maxBytes }: PageRequest,
  mask: (text: string) => string,
): PageResult {
  const { text, encoding } = decodeText(loaded);
  // Mask before cutting the page, because part of a secret would not be recognised.
  const lines = splitLines(mask(text));
  if (!lines.length) return { text: `${loaded.name} is empty.` };
  if (offset > lines.length)
    throw new Error(`${loaded.name} has only ${count(lines.length, 'line')}. Use a smaller offset.`);

  const first = Math.max(offset < 0 ? lines.length + offset + 1 : offset, 1);
  const view = numberLines(lines, first, first + limit - 1, maxBytes);
  const output = [view.text];
  if (view.last < lines.length)
    output.push(`[Lines ${first}-${view.last} of ${grouped(lines.length)}. Go on with offset ${view.last + 1}.]`);
  if (view.hasClippedLine) output.push("[For the rest of a long line, use bash: sed -n 'LINEp' FILE | cut -c FROM-TO]");
  if (encoding === 'latin1') output.push('[The file is not UTF-8. It is shown as Latin-1, and edits keep its bytes.]');
  return { text: output.join('\n'), lines: [first, view.last, lines.length] };
}

/** Returns undefined if the file is not an image. */
function readImage({ name, bytes }: Loaded): ToolResult | undefined {
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) return undefined;
  if (bytes.length > LARGEST_IMAGE) {
    throw new Error(
      `${name} has ${size(bytes.length)}. Read a copy that is scaled down to under ${size(LARGEST_IMAGE)}.`,
    );
  }
  return { text: `${name} (${mediaType}, ${size(bytes.length)})`, images: [{ data: bytes, mediaType }] };
}

async function listDirectory({ name, target }: LocatedFile, { offset, limit }: PageRequest): Promise<string> {
  const entries = await readdir(target, { withFileTypes: true });
  if (!entries.length) return `${name} is an empty folder.`;
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
  const start = Math.max(offset, 1) - 1;
  const end = start + Math.min(limit, MAX_DIRECTORY_ENTRIES);
  const rest = end < names.length ? [`[${grouped(names.length - end)} more. Go on with offset ${end + 1}.]`] : [];
  return [
    `${name} is a folder of ${count(names.length, 'entry', 'entries')}:`,
    ...names.slice(start, end),
    ...rest,
  ].join('\n');
}
