// The `fetch` tool: reads a web page as Markdown, and splits a long one into pages.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { SHOWN_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { imageTypeOf, LARGEST_IMAGE } from '../../util/images.ts';
import { roomIn } from '../../util/output.ts';
import { count, size } from '../../util/text.ts';
import { type Download, download } from './download.ts';

const MOST_KEPT = 8;
/**
 * The content types that are text. Only the end of the type counts, because that of a .docx has "xml" in the middle.
 */
const TEXT = /^$|^text\/|^[^;]*(?:jsonl?|xml|yaml|javascript)\s*(?:;|$)/;

type Document = { source: string; text: string };

export const web = defineBuiltin({ name: 'web', open: openWeb });

function openWeb(): FeatureInstance {
  /**
   * The most recently read documents, by URL. Later pages come from the same download as the first, so that they fit
   * together.
   */
  const kept = new Map<string, Document>();

  const tool = defineTool({
    name: 'fetch',
    description: 'Read a web page as Markdown, or download any other URL. A long one comes in pages.',
    input: z.object({ url: z.string().trim().min(1).max(8000), page: z.int().positive().optional() }),
    example: { url: 'https://nodejs.org/api/fs.html', page: 2 },
    deferred: true,
    readOnly: true,
    isOutside: true,
    timeout: 45,

    async run({ url, page = 1 }, context) {
      const cached = page > 1 ? kept.get(url) : undefined;
      const got = cached ?? (await documentAt(url, context));
      if (!('source' in got)) return got;
      kept.delete(url);
      kept.set(url, got);
      for (const old of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(old);

      const pages = pagesOf(got.text, roomIn(context.run, SHOWN_BYTES));
      if (page > pages.length) return failed(`${url} has only ${count(pages.length, 'page')}.`);
      const place = `[Page ${page} of ${pages.length}.${page < pages.length ? ` Go on with page ${page + 1}.` : ''}]`;
      const parts = [`Source: ${got.source}`, pages[page - 1], ...(pages.length > 1 ? [place] : [])];
      return { text: parts.join('\n\n'), sources: [got.source] };
    },
  });
  return { prompt: 'To read a web page, tool_call has fetch {url}.', tools: [tool] };
}

async function documentAt(address: string, { ref, host, signal }: ToolContext): Promise<Document | ToolResult> {
  const got = await download(address, host, signal);
  if (!('bytes' in got)) return got;
  const { url: source, bytes, type } = got;
  const mediaType = imageTypeOf(bytes);
  if (mediaType && bytes.length <= LARGEST_IMAGE)
    return { text: `Source: ${source}`, images: [{ data: bytes, mediaType }], sources: [source] };
  if (!TEXT.test(type)) {
    await host.outputs.save(`${ref}-download`, bytes);
    return {
      text: `Source: ${source}\n\n${type}, ${size(bytes.length)}, saved as ${host.outputs.path(`${ref}-download`)}`,
      sources: [source],
    };
  }
  const text = servicesOf(host).storage.mask(textOf(got));
  if (!/html/.test(type || text.slice(0, 100).toLowerCase())) return { source, text: text.trim() || '[It is empty.]' };
  const markdown = (await import('./markdown.ts')).markdownOf(text, source);
  return { source, text: markdown || '[The page has no text. If scripts write it, use the browser tool.]' };
}

function textOf({ bytes, type }: Download): string {
  const head = /^$|html/.test(type) ? bytes.toString('latin1', 0, 1024) : '';
  const [, charset] = /charset=["']?([\w-]+)/i.exec(`${type} ${head}`) ?? [];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    return new TextDecoder().decode(bytes); // The page names a charset that does not exist.
  }
}

/** Splits the text into pages of at most `room` characters. A page ends at a line break if its second half has one. */
function pagesOf(text: string, room: number): string[] {
  const pages: string[] = [];
  for (let from = 0; from < text.length; ) {
    // Never cut between the halves of a surrogate pair.
    const most = text.slice(from, from + room).replace(/[\ud800-\udbff](?![\s\S])/, '');
    const end = from + room < text.length ? most.lastIndexOf('\n') + 1 : 0;
    let page = most || text.slice(from);
    if (end > room / 2) page = most.slice(0, end);
    pages.push(page.trimEnd());
    from += page.length;
  }
  return pages;
}
