// A request's messages in the AI SDK's shapes.
import type { LanguageModelV3Message, LanguageModelV3ToolResultOutput } from '@ai-sdk/provider';
import type { Message, ModelRequest, Part } from '../core/model.ts';

/** Where a request's images go. */
export type Images = 'in-results' | 'after-results' | 'nowhere';

type Picture = { data: string; mediaType: string };
type ReplyPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

export async function sdkMessages(request: ModelRequest, images: Images): Promise<LanguageModelV3Message[]> {
  const messages: LanguageModelV3Message[] = request.system ? [{ role: 'system', content: request.system }] : [];
  for (const [index, message] of request.messages.entries()) {
    if (message.role === 'user') messages.push({ role: 'user', content: [{ type: 'text', text: message.text }] });
    else if (message.role === 'assistant') messages.push({ role: 'assistant', content: message.parts.map(replyPart) });
    else if (request.messages[index - 1]?.role !== 'tool') messages.push(...(await results(request, index, images)));
  }
  return messages;
}

function replyPart(part: Part): ReplyPart {
  const providerOptions = part.signed;
  if (part.type !== 'call') return { type: part.type, text: part.text, providerOptions };
  return {
    type: 'tool-call',
    toolCallId: part.id,
    toolName: part.name,
    input: JSON.parse(part.arguments),
    providerOptions,
  };
}

/** All the results of one reply, from `start` on, as one message. */
async function results(request: ModelRequest, start: number, images: Images): Promise<LanguageModelV3Message[]> {
  const tool: LanguageModelV3Message = { role: 'tool', content: [] };
  const after: Picture[] = [];
  for (let index = start; request.messages[index]?.role === 'tool'; index++) {
    const message = request.messages[index] as Message & { role: 'tool' };
    const pictures: Picture[] = [];
    for (const image of images === 'nowhere' ? [] : message.images) {
      const bytes = await request.load(image);
      if (bytes) pictures.push({ data: Buffer.from(bytes).toString('base64'), mediaType: image.mediaType });
    }
    const value =
      pictures.length < message.images.length ? `${message.text}\n[The image cannot be shown to you.]` : message.text;
    let output: LanguageModelV3ToolResultOutput = { type: message.isError ? 'error-text' : 'text', value };
    if (images === 'after-results') after.push(...pictures);
    else if (pictures.length) {
      const shown = pictures.map((picture) => ({ type: 'image-data' as const, ...picture }));
      output = { type: 'content', value: [{ type: 'text', text: value }, ...shown] };
    }
    tool.content.push({ type: 'tool-result', toolCallId: message.id, toolName: message.name, output });
  }
  if (!after.length) return [tool];
  const files = after.map((picture) => ({ type: 'file' as const, ...picture }));
  return [tool, { role: 'user', content: [{ type: 'text', text: 'The images of the results above:' }, ...files] }];
}
