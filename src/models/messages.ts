// A request's messages and tools in the AI SDK's shapes.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import type { Message, ModelRequest, Part, ToolSpec } from '../core/model.ts';
import type { ProviderAdapter } from './adapter.ts';
import { keyOf, type LeftOut } from './request-repair.ts';

type Picture = { data: string; mediaType: string };
type Result = Message & { role: 'tool' };
type ReplyPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

export const sdkTool = ({ name, description, parameters }: ToolSpec): LanguageModelV3FunctionTool => ({
  type: 'function',
  name,
  description,
  inputSchema: parameters,
});

export async function sdkMessages(
  request: ModelRequest,
  dialect: ProviderAdapter,
  leftOut: LeftOut,
): Promise<LanguageModelV3Message[]> {
  const messages: LanguageModelV3Message[] = request.system ? [{ role: 'system', content: request.system }] : [];
  let results: Result[] = [];
  for (const [index, message] of request.messages.entries()) {
    if (message.role === 'user') messages.push({ role: 'user', content: [{ type: 'text', text: message.text }] });
    else if (message.role === 'assistant') {
      // A compaction rebases every reply before it, so reasoning goes from the front, which is allowed.
      const isVoid = dialect.bindsReasoning && message.isRebased;
      const isSent = ({ type, signed }: Part): boolean =>
        type !== 'reasoning' || !(isVoid || (signed && leftOut.reasoning.has(keyOf(signed))));
      messages.push({ role: 'assistant', content: message.parts.filter(isSent).map(replyPart) });
    } else {
      results.push(message);
      if (request.messages[index + 1]?.role === 'tool') continue;
      const pictures = await Promise.all(results.map((result) => picturesOf(result, request, leftOut)));
      messages.push(...resultMessages(results, pictures, dialect));
      results = [];
    }
  }
  return messages;
}

function replyPart(part: Part): ReplyPart {
  const providerOptions = part.signed;
  if (part.type !== 'call') return { type: part.type, text: part.text, providerOptions };
  const input = JSON.parse(part.arguments);
  return { type: 'tool-call', toolCallId: part.id, toolName: part.name, input, providerOptions };
}

async function picturesOf({ images }: Result, request: ModelRequest, leftOut: LeftOut): Promise<Picture[]> {
  const pictures: Picture[] = [];
  for (const image of images) {
    const bytes = leftOut.images.has(image.ref) ? undefined : await request.load(image);
    if (bytes) pictures.push({ data: Buffer.from(bytes).toString('base64'), mediaType: image.mediaType });
  }
  return pictures;
}

/** All the results of one reply are one message. */
function resultMessages(
  results: Result[],
  pictures: Picture[][],
  { takesImagesInResults }: ProviderAdapter,
): LanguageModelV3Message[] {
  const content = results.map(({ id, name, text, isError, images }, index) => {
    const own = pictures[index] ?? [];
    const value = own.length < images.length ? `${text}\n[The image cannot be shown to you.]` : text;
    const shown = takesImagesInResults ? own.map((picture) => ({ type: 'image-data' as const, ...picture })) : [];
    const output: LanguageModelV3ToolResultOutput = shown.length
      ? { type: 'content', value: [{ type: 'text', text: value }, ...shown] }
      : { type: isError ? 'error-text' : 'text', value };
    return { type: 'tool-result' as const, toolCallId: id, toolName: name, output };
  });
  const files = takesImagesInResults ? [] : pictures.flat().map((picture) => ({ type: 'file' as const, ...picture }));
  const after: LanguageModelV3Message = {
    role: 'user',
    content: [{ type: 'text', text: 'The images of the results above:' }, ...files],
  };
  return [{ role: 'tool', content }, ...(files.length ? [after] : [])];
}
