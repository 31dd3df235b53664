// The `fetch` tool: reads a web page as Markdown, and splits a long one into pages.

import * as z from 'zod';
import { MAX_EXCERPT_BYTES } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type Tool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { detectImageType, MAX_IMAGE_BYTES } from '../../util/images.ts';
import { outputByteLimit } from '../../util/output.ts';
import { formatBytes, pluralize } from '../../util/text.ts';
import { type Download, download } from './download.ts';

const MAX_CACHED_DOCUMENTS = 8;
/**
 * The content types that are text. Only the end of the type counts, because that of a .docx has "xml" in the middle.
 */
const TEXT_TYPES = /^$|^text\/|^[^;]*(?:jsonl?|xml|yaml|javascript)\s*(?:;|$)/;

type FetchedDocument = { source: string; text: string };

export function createFetchTool(): Tool {
  /**
   * The most recently read documents, by URL. Later pages come from the same download as the first, so that they fit
   * together.
   */
  const cache = new Map<string, FetchedDocument>();

  return defineTool({
    name: 'fetch',
    description: 'Read a web page as Markdown, or download any other URL. A long one comes in pages.',
    input: z.object({ url: z.string().trim().min(1).max(8000), page: z.int().positive().optional() }),
    example: { url: 'https://nodejs.org/api/fs.html', page: 2 },
    deferred: true,
    readOnly: true,
    isOutside: true,
    timeout: 45,

    async run({ url, page = 1 }, context) {
      const cached = page > 1 ? cache.get(url) : undefined;
      const fetched = cached ?? (await fetchDocument(url, context));
      if (!('source' in fetched)) return fetched;
      cache.delete(url);
      cache.set(url, fetched);
      for (const old of [...cache.keys()].slice(0, -MAX_CACHED_DOCUMENTS)) cache.delete(old);

      const pages = splitPages(fetched.text, outputByteLimit(context.run, MAX_EXCERPT_BYTES));
      if (page > pages.length) return failed(`${url} has only ${pluralize(pages.length, 'page')}.`);
      const pageNote = `[Page ${page} of ${pages.length}.${page < pages.length ? ` Go on with page ${page + 1}.` : ''}]`;
      const parts = [`Source: ${fetched.source}`, pages[page - 1], ...(pages.length > 1 ? [pageNote] : [])];
      return { text: parts.join('\n\n'), sources: [fetched.source] };
    },
  });
}

async function fetchDocument(
  address: string,
  { ref, host, signal }: ToolContext,
): Promise<FetchedDocument | ToolResult> {
  const fetched = await download(address, host, signal);
  if (!('bytes' in fetched)) return fetched;
  const { url: source, bytes, type } = fetched;
  const mediaType = detectImageType(bytes);
  if (mediaType && bytes.length <= MAX_IMAGE_BYTES)
    return { text: `Source: ${source}`, images: [{ data: bytes, mediaType }], sources: [source] };
  if (!TEXT_TYPES.test(type)) {
    await host.outputs.save(`${ref}-download`, bytes);
    return {
      text: `Source: ${source}\n\n${type}, ${formatBytes(bytes.length)}, saved as ${host.outputs.path(`${ref}-download`)}`,
      sources: [source],
    };
  }
  const text = servicesOf(host).storage.mask(decodeText(fetched));
  if (!/html/.test(type || text.slice(0, 100).toLowerCase())) return { source, text: text.trim() || '[It is empty.]' };
  const markdown = (await import('./markdown.ts')).markdownOf(text, source);
  return { source, text: markdown || '[The page has no text. If scripts write it, use the browser tool.]' };
}

function decodeText({ bytes, type }: Download): string {
  const head = /^$|html/.test(type) ? bytes.toString('latin1', 0, 1024) : '';
  const [, charset] = /charset=["']?([\w-]+)/i.exec(`${type} ${head}`) ?? [];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    return new TextDecoder().decode(bytes); // The page names a charset that does not exist.
  }
}

/** Splits the text into pages of at most `room` characters. A page ends at a line break if its second half has one. */
function splitPages(text: string, room: number): string[] {
  const pages: string[] = [];
  for (let from = 0; from < text.length; ) {
    // Never cut between the halves of a surrogate pair.
    const chunk = text.slice(from, from + room).replace(/[\ud800-\udbff](?![\s\S])/, '');
    const end = from + room < text.length ? chunk.lastIndexOf('\n') + 1 : 0;
    let page = chunk || text.slice(from);
    if (end > room / 2) page = chunk.slice(0, end);
    pages.push(page.trimEnd());
    from += page.length;
  }
  return pages;
}
