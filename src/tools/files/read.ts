// The `read` tool: a page of a text file, an image, or a folder's list.

import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import { servicesOf } from '../../core/services.ts';
import { defineTool, type ToolResult } from '../../core/tool.ts';
import { imageTypeOf, LARGEST_IMAGE } from '../../util/images.ts';
import { roomIn } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { count, grouped, size } from '../../util/text.ts';
import { seen } from './known.ts';
import { LONGEST_VIEW, linesOf, numbered } from './lines.ts';
import { asText, type Loaded, type Located, load, located } from './load.ts';

const MOST_ENTRIES = 400;

export const read = defineTool({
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
    const page = { offset, limit: limit > 0 ? limit : Number(settings.readLines), room: roomIn(run, LONGEST_VIEW) };
    if (statOf(file.target)?.isDirectory()) return { text: await listing(file, page), touched: [file.path] };

    const loaded = await load(workspace, file);
    const { lines, ...result }: Shown = image(loaded) ?? textPage(loaded, page, mask);
    return { ...result, touched: [file.path], events: [seen({ path: file.target, digest: loaded.digest, lines })] };
  },
});

type Page = { offset: number; limit: number; room: number };
/** `lines`: the first and last that were shown, and how many there are. */
type Shown = ToolResult & { lines?: [number, number, number] };

function textPage(loaded: Loaded, { offset, limit, room }: Page, mask: (text: string) => string): Shown {
  const { text, encoding } = asText(loaded);
  // Before it is cut, since a part of a secret does not look like one.
  const lines = linesOf(mask(text));
  if (!lines.length) return { text: `${loaded.name} is empty.` };
  if (offset > lines.length)
    throw new Error(`${loaded.name} has only ${count(lines.length, 'line')}. Use a smaller offset.`);

  const first = Math.max(offset < 0 ? lines.length + offset + 1 : offset, 1);
  const view = numbered(lines, first, first + limit - 1, room);
  const notes = [
    view.last < lines.length &&
      `[Lines ${first}-${view.last} of ${grouped(lines.length)}. Go on with offset ${view.last + 1}.]`,
    view.hasClippedLine && "[For the rest of a long line, use bash: sed -n 'LINEp' FILE | cut -c FROM-TO]",
    encoding === 'latin1' && '[The file is not UTF-8. It is shown as Latin-1, and edits keep its bytes.]',
  ];
  return { text: [view.text, ...notes].filter(Boolean).join('\n'), lines: [first, view.last, lines.length] };
}

function image({ name, bytes }: Loaded): ToolResult | undefined {
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) return undefined;
  if (bytes.length > LARGEST_IMAGE) {
    throw new Error(
      `${name} has ${size(bytes.length)}. Read a copy that is scaled down to under ${size(LARGEST_IMAGE)}.`,
    );
  }
  return { text: `${name} (${mediaType}, ${size(bytes.length)})`, images: [{ data: bytes, mediaType }] };
}

async function listing({ name, target }: Located, { offset, limit }: Page): Promise<string> {
  const entries = await readdir(target, { withFileTypes: true });
  if (!entries.length) return `${name} is an empty folder.`;
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
  const start = Math.max(offset, 1) - 1;
  const end = start + Math.min(limit, MOST_ENTRIES);
  const rest = end < names.length ? [`[${grouped(names.length - end)} more. Go on with offset ${end + 1}.]`] : [];
  return [
    `${name} is a folder of ${count(names.length, 'entry', 'entries')}:`,
    ...names.slice(start, end),
    ...rest,
  ].join('\n');
}
