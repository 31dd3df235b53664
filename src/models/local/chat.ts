// A request in node-llama-cpp's terms, and its response in ours.

import type { Part, Prompt, ToolSpec } from '../../core/model.ts';
import { fieldsOf } from '../../util/coerce.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../util/json.ts';
import type { Functions, Response, Said, Turn } from './llama.ts';

/** Each doubles the size of the grammar. */
const MOST_OPTIONAL = 4;

/** There, all that the model says and gets back between two messages of the user's is one turn. */
export function turnsOf({ system, messages }: Prompt): Turn[] {
  const turns: Turn[] = [{ type: 'system', text: system }];
  const results = new Map(messages.flatMap((each) => (each.role === 'tool' ? [[each.id, each]] : [])));
  function response(): Said[] {
    const last = turns.at(-1);
    if (last?.type === 'model') return last.response;
    turns.push({ type: 'model', response: [] });
    return response();
  }
  for (const message of messages) {
    if (message.role === 'user') turns.push({ type: 'user', text: message.text });
    if (message.role !== 'assistant') continue;
    const first = message.parts.find(({ type }) => type === 'call');
    for (const part of message.parts) {
      if (part.type === 'text') response().push(part.text);
      if (part.type === 'reasoning')
        response().push({ type: 'segment', segmentType: 'thought', text: part.text, ended: true });
      if (part.type !== 'call') continue;
      const { text = '', images = [] } = results.get(part.id) ?? {};
      const raw = part.signed?.local;
      response().push({
        type: 'functionCall',
        name: part.name,
        params: parseJson(part.arguments) ?? {},
        result: images.length ? `${text}\n(This model cannot see images.)` : text,
        // Written as the model wrote it, the cache holds. Not so if a compaction has shortened the arguments.
        rawCall: raw?.arguments === part.arguments ? raw.call : undefined,
        startsNewChunk: part === first,
      });
    }
  }
  response();
  return turns;
}

export const functionsOf = (tools: readonly ToolSpec[], shape = (schema: JsonObject) => schema): Functions =>
  Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: shape(parameters) }]),
  );

/**
 * The schema for the grammar. It would demand every property, and a model that must fill one in makes a value up. So an
 * object becomes a choice between objects, with and without each optional property.
 */
export function forGrammar(schema: JsonObject): JsonObject {
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return { oneOf: choices.filter(isObject).map(forGrammar) };
  if (schema.enum || 'const' in schema) return schema.enum ? { enum: schema.enum } : { const: schema.const };
  if (schema.type === 'array') return { type: 'array', items: forGrammar(isObject(schema.items) ? schema.items : {}) };
  if (!schema.type)
    return {
      oneOf: [{ type: ['string', 'number', 'boolean', 'null'] }, { type: 'array' }, forGrammar({ type: 'object' })],
    };
  if (schema.type !== 'object') return { type: schema.type };

  const fields = [...fieldsOf(schema)];
  const optional = fields.map(([name]) => name).filter((name) => ![schema.required].flat().includes(name));
  const without = (absent: string[]): JsonObject => ({
    type: 'object',
    properties: Object.fromEntries(
      fields.flatMap(([name, field]) => (absent.includes(name) ? [] : [[name, forGrammar(field)]])),
    ),
  });
  if (!fields.length || optional.length > MOST_OPTIONAL) return { ...without(optional), additionalProperties: true };
  const subsets = optional.reduce<string[][]>((all, name) => all.flatMap((each) => [each, [...each, name]]), [[]]);
  return optional.length ? { oneOf: subsets.map(without) } : without([]);
}

export function partsOf({ fullResponse, functionCalls = [] }: Response): Part[] {
  const words = fullResponse.map(
    (said): Part => (typeof said === 'string' ? { type: 'text', text: said } : { type: 'reasoning', text: said.text }),
  );
  const calls = functionCalls.map(({ functionName: name, params, raw }): Part => {
    const written = JSON.stringify(params ?? ({} as Json));
    return { type: 'call', id: '', name, arguments: written, signed: { local: { arguments: written, call: raw } } };
  });
  return [...words, ...calls];
}
