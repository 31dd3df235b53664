// What a server sends, as text and images for the model.
import { isDeepStrictEqual } from 'node:util';
import type { ContentBlock } from '@modelcontextprotocol/client';
import type { Outputs } from '../../core/journal.ts';
import type { ToolResult } from '../../core/tool.ts';
import { imageTypeOf, LARGEST_IMAGE } from '../../util/images.ts';
import { parseJson } from '../../util/json.ts';
import { size } from '../../util/text.ts';

const MOST_IMAGES = 8;

/** What cannot be shown is stored under `ref`, where a command can read it. */
export async function resultOf(
  blocks: ContentBlock[],
  ref: string,
  outputs: Outputs,
  structured?: unknown,
): Promise<ToolResult> {
  const images: NonNullable<ToolResult['images']> = [];
  const texts: string[] = [];

  async function binary(base64: string, type = 'data'): Promise<string> {
    const data = Buffer.from(base64, 'base64');
    const mediaType = imageTypeOf(data);
    if (mediaType && data.length <= LARGEST_IMAGE && images.length < MOST_IMAGES)
      return `[Image ${images.push({ data, mediaType })}]`;
    const name = `${ref}-file${texts.length + 1}`;
    await outputs.save(name, data);
    return `[${type}, ${size(data.length)}, saved as ${outputs.path(name)}]`;
  }

  async function textOf(block: ContentBlock): Promise<string> {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link')
      return `[Resource ${block.uri}, which mcp_resource reads: ${block.description ?? block.name}]`;
    if (block.type !== 'resource') return binary(block.data, block.mimeType);
    const { resource } = block;
    return `[${resource.uri}]\n${'text' in resource ? resource.text : await binary(resource.blob, resource.mimeType)}`;
  }

  for (const block of blocks) texts.push(await textOf(block));
  // Servers are asked to repeat the structure as text, and once is enough.
  const isRepeated = texts.some((text) =>
    [parseJson(text), { result: text }].some((value) => isDeepStrictEqual(value, structured)),
  );
  if (structured !== undefined && !isRepeated) texts.push(JSON.stringify(structured));
  return { text: texts.join('\n') || '[No content.]', images };
}
