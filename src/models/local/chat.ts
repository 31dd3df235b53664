// Converts a request to node-llama-cpp's types, and its response back to ours.
import type { Prompt, ReplyPart, ToolSpec } from '../../core/model.ts';
import { propertySchemas } from '../../util/coerce.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../util/json.ts';
import type { LlamaFunctions, LlamaResponse, LlamaResponseItem, LlamaTurn } from './llama.ts';

/** Each optional property doubles the size of the grammar. */
const MAX_OPTIONAL_PROPERTIES = 4;

const withImageNotice = (text: string, images: readonly unknown[] = []): string =>
  images.length ? `${text}\n(This model cannot see images.)` : text;

/** In node-llama-cpp, all replies and tool results between two user messages form one model turn. */
export function toLlamaHistory({ system, messages }: Prompt): LlamaTurn[] {
  const turns: LlamaTurn[] = [{ type: 'system', text: system }];
  const results = new Map(messages.filter((message) => message.role === 'tool').map((result) => [result.id, result]));

  /** The items of the current model turn, which is started if the last turn is not the model's. */
  function openModelTurn(): LlamaResponseItem[] {
    const last = turns.at(-1);
    if (last?.type === 'model') return last.response;
    const response: LlamaResponseItem[] = [];
    turns.push({ type: 'model', response });
    return response;
  }

  for (const message of messages) {
    if (message.role === 'user') turns.push({ type: 'user', text: withImageNotice(message.text, message.images) });
    if (message.role !== 'assistant') continue;
    const firstCall = message.parts.find(({ type }) => type === 'call');
    for (const part of message.parts) {
      if (part.type === 'text') openModelTurn().push(part.text);
      if (part.type === 'reasoning')
        openModelTurn().push({ type: 'segment', segmentType: 'thought', text: part.text, ended: true });
      if (part.type !== 'call') continue;
      const { text = '', images } = results.get(part.id) ?? {};
      const raw = part.signed?.local;
      openModelTurn().push({
        type: 'functionCall',
        name: part.name,
        params: parseJson(part.arguments) ?? {},
        result: withImageNotice(text, images),
        // Replaying the call exactly as the model wrote it keeps the KV cache valid. The raw call is out of date once a
        // compaction has shortened the arguments.
        rawCall: raw?.arguments === part.arguments ? raw.call : undefined,
        startsNewChunk: part === firstCall,
      });
    }
  }
  // The model writes its reply into the last turn.
  openModelTurn();
  return turns;
}

export const toLlamaFunctions = (
  tools: readonly ToolSpec[],
  convertSchema = (schema: JsonObject) => schema,
): LlamaFunctions =>
  Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: convertSchema(parameters) }]),
  );

/**
 * Rewrites a tool's schema for the sampling grammar. The grammar requires every property, and a model that is forced to
 * fill one in invents a value. So an object becomes a choice between objects with and without each optional property.
 */
export function toGrammarSchema(schema: JsonObject): JsonObject {
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return { oneOf: choices.filter(isObject).map(toGrammarSchema) };
  if (schema.enum) return { enum: schema.enum };
  if ('const' in schema) return { const: schema.const };
  if (schema.type === 'array')
    return { type: 'array', items: toGrammarSchema(isObject(schema.items) ? schema.items : {}) };
  if (!schema.type)
    return {
      oneOf: [
        { type: ['string', 'number', 'boolean', 'null'] },
        { type: 'array' },
        toGrammarSchema({ type: 'object' }),
      ],
    };
  if (schema.type !== 'object') return { type: schema.type };

  const fields = [...propertySchemas(schema)];
  const optional = fields.map(([name]) => name).filter((name) => ![schema.required].flat().includes(name));
  const without = (absent: string[]): JsonObject => ({
    type: 'object',
    properties: Object.fromEntries(
      fields.filter(([name]) => !absent.includes(name)).map(([name, field]) => [name, toGrammarSchema(field)]),
    ),
  });
  if (!fields.length || optional.length > MAX_OPTIONAL_PROPERTIES)
    return { ...without(optional), additionalProperties: true };
  if (!optional.length) return without([]);
  let subsets: string[][] = [[]];
  for (const name of optional) subsets = subsets.flatMap((subset) => [subset, [...subset, name]]);
  return { oneOf: subsets.map(without) };
}

export function fromLlamaResponse({ fullResponse, functionCalls = [] }: LlamaResponse): ReplyPart[] {
  const texts = fullResponse.map(
    (item): ReplyPart =>
      typeof item === 'string' ? { type: 'text', text: item } : { type: 'reasoning', text: item.text },
  );
  const calls = functionCalls.map(({ functionName: name, params, raw }): ReplyPart => {
    const json = JSON.stringify(params ?? ({} as Json));
    return { type: 'call', id: '', name, arguments: json, signed: { local: { arguments: json, call: raw } } };
  });
  return [...texts, ...calls];
}
