// Converts a request's messages and tools to the AI SDK's types.
import type {
  LanguageModelV3FilePart,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import type { Message, ModelRequest, ReplyPart, ToolSpec } from '../core/model.ts';
import type { ProviderAdapter } from './adapter.ts';
import { parseWithMarkedIntegers } from './exact-integers.ts';
import { type Adjustments, signatureKey } from './request-repair.ts';

type EncodedImage = { data: string; mediaType: string };
type ToolMessage = Message & { role: 'tool' };
type MessageWithImages = Exclude<Message, { role: 'assistant' }>;
type SdkAssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

export const toSdkTool = ({ name, description, parameters }: ToolSpec): LanguageModelV3FunctionTool => ({
  type: 'function',
  name,
  description,
  inputSchema: parameters,
});

export async function toSdkMessages(
  request: ModelRequest,
  adapter: ProviderAdapter,
  adjustments: Adjustments,
): Promise<LanguageModelV3Message[]> {
  const isRejected = ({ signed }: ReplyPart): boolean =>
    signed !== undefined && adjustments.omittedSignatures.has(signatureKey(signed));
  const messages: LanguageModelV3Message[] = request.system ? [{ role: 'system', content: request.system }] : [];
  let results: ToolMessage[] = [];
  for (const [index, message] of request.messages.entries()) {
    if (message.role === 'user') {
      const loaded = await loadImages(message, request, adjustments);
      const text = withImageNotice(message, loaded);
      messages.push({ role: 'user', content: [{ type: 'text', text }, ...loaded.map(toFilePart)] });
    } else if (message.role === 'assistant') {
      const parts = message.parts
        .filter((part) => part.type !== 'reasoning' || !isRejected(part))
        .map((part) => (isRejected(part) ? { ...part, signed: undefined } : part));
      messages.push({ role: 'assistant', content: parts.map(toSdkPart) });
    } else {
      results.push(message);
      if (request.messages[index + 1]?.role === 'tool') continue;
      const encoded = await Promise.all(results.map((result) => loadImages(result, request, adjustments)));
      messages.push(...toSdkToolMessages(results, encoded, adapter));
      results = [];
    }
  }
  return adjustments.alternatesRoles ? withAlternatingRoles(messages) : messages;
}

/** Joins user messages that follow each other, and puts a word of the assistant's between a result and a user message. */
function withAlternatingRoles(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const alternating: LanguageModelV3Message[] = [];
  for (const message of messages) {
    const previous = alternating.at(-1);
    if (message.role === 'user' && previous?.role === 'user') {
      const [first] = previous.content;
      const [added, ...images] = message.content;
      if (first?.type === 'text' && added?.type === 'text') first.text += `\n\n${added.text}`;
      previous.content.push(...images);
      continue;
    }
    if (message.role === 'user' && previous?.role === 'tool')
      alternating.push({ role: 'assistant', content: [{ type: 'text', text: 'I have the results.' }] });
    alternating.push(message);
  }
  return alternating;
}

function toSdkPart(part: ReplyPart): SdkAssistantPart {
  const providerOptions = part.signed;
  if (part.type !== 'call') return { type: part.type, text: part.text, providerOptions };
  const input = parseWithMarkedIntegers(part.arguments);
  return { type: 'tool-call', toolCallId: part.id, toolName: part.name, input, providerOptions };
}

async function loadImages(
  { images = [] }: MessageWithImages,
  request: ModelRequest,
  { omittedImages }: Adjustments,
): Promise<EncodedImage[]> {
  const encoded: EncodedImage[] = [];
  for (const image of images) {
    const bytes = omittedImages.has(image.ref) ? undefined : await request.load(image);
    if (bytes) encoded.push({ data: Buffer.from(bytes).toString('base64'), mediaType: image.mediaType });
  }
  return encoded;
}

const toFilePart = (image: EncodedImage): LanguageModelV3FilePart => ({ type: 'file', ...image });

const withImageNotice = ({ text, images = [] }: MessageWithImages, loaded: EncodedImage[]): string =>
  loaded.length < images.length ? `${text}\n[The image cannot be shown to you.]` : text;

/** The results of one reply form one tool message. A user message follows if the images cannot go into the results. */
function toSdkToolMessages(
  results: ToolMessage[],
  encoded: EncodedImage[][],
  { supportsImagesInToolResults }: ProviderAdapter,
): LanguageModelV3Message[] {
  const content = results.map((result, index) => {
    const { id, name, isError } = result;
    const loaded = encoded[index] ?? [];
    const value = withImageNotice(result, loaded);
    const inline = supportsImagesInToolResults
      ? loaded.map((image) => ({ type: 'image-data' as const, ...image }))
      : [];
    const output: LanguageModelV3ToolResultOutput = inline.length
      ? { type: 'content', value: [{ type: 'text', text: value }, ...inline] }
      : { type: isError ? 'error-text' : 'text', value };
    return { type: 'tool-result' as const, toolCallId: id, toolName: name, output };
  });
  const files = supportsImagesInToolResults ? [] : encoded.flat().map(toFilePart);
  if (!files.length) return [{ role: 'tool', content }];
  const imageMessage: LanguageModelV3Message = {
    role: 'user',
    content: [{ type: 'text', text: 'The images of the results above:' }, ...files],
  };
  return [{ role: 'tool', content }, imageMessage];
}
