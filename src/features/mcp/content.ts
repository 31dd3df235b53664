// Converts the content blocks that an MCP server sends into text and images for the model.
import { isDeepStrictEqual } from 'node:util';
import type { ContentBlock } from '@modelcontextprotocol/client';
import type { Outputs } from '../../core/journal.ts';
import type { ToolResult } from '../../core/tool.ts';
import { detectImageType, MAX_IMAGE_BYTES } from '../../util/images.ts';
import { parseJson } from '../../util/json.ts';
import { stringifyExactly, wrapLargeIntegers } from '../../util/large-integers.ts';
import { formatBytes } from '../../util/text.ts';

const MAX_IMAGES = 8;

/** Binary content that the model cannot be shown is saved to a file named after `ref`, where a command can read it. */
export async function convertContent(
  blocks: ContentBlock[],
  ref: string,
  outputs: Outputs,
  structured?: unknown,
): Promise<ToolResult> {
  const images: NonNullable<ToolResult['images']> = [];
  const texts: string[] = [];

  async function attachBinary(base64: string, type = 'data'): Promise<string> {
    const data = Buffer.from(base64, 'base64');
    const mediaType = detectImageType(data);
    if (mediaType && data.length <= MAX_IMAGE_BYTES && images.length < MAX_IMAGES) {
      images.push({ data, mediaType });
      return `[Image ${images.length}]`;
    }
    const name = `${ref}-file${texts.length + 1}`;
    await outputs.save(name, data);
    return `[${type}, ${formatBytes(data.length)}, saved as ${outputs.path(name)}]`;
  }

  async function convertBlock(block: ContentBlock): Promise<string> {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link')
      return `[Resource ${block.uri}, which mcp_resource reads: ${block.description ?? block.name}]`;
    if (block.type !== 'resource') return attachBinary(block.data, block.mimeType);
    const { resource } = block;
    const body = 'text' in resource ? resource.text : await attachBinary(resource.blob, resource.mimeType);
    return `[${resource.uri}]\n${body}`;
  }

  for (const block of blocks) texts.push(await convertBlock(block));
  // The protocol asks servers to repeat structured content as text. The model needs it only once.
  const isRepeated = texts.some((text) =>
    [parseJson(wrapLargeIntegers(text)), { result: text }].some((value) => isDeepStrictEqual(value, structured)),
  );
  if (structured !== undefined && !isRepeated) texts.push(stringifyExactly(structured));
  return { text: texts.join('\n') || '[No content.]', images };
}
