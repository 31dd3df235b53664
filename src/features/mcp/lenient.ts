// Mending the small faults of real servers' replies, for which the client would throw a whole list or result away.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';

const KNOWN_BLOCKS = ['text', 'image', 'audio', 'resource', 'resource_link'];

function dropNulls(object: JsonObject): JsonObject {
  for (const [key, value] of Object.entries(object)) if (value === null) delete object[key];
  return object;
}

/** Only what is used is kept. */
function mendedTool({ name, title, description, inputSchema }: JsonObject): JsonObject {
  const { required, properties, ...schema } = isObject(inputSchema) ? inputSchema : {};
  const fields = { ...(isObject(properties) && { properties }), ...(Array.isArray(required) && { required }) };
  return {
    name,
    description: String(description ?? title ?? name),
    inputSchema: { type: 'object', ...fields, ...schema, ...(schema.type && { type: 'object' }) },
  };
}

function mendedBlock(block: Json): Json {
  if (!isObject(block) || !KNOWN_BLOCKS.includes(String(block.type)))
    return { type: 'text', text: typeof block === 'string' ? block : JSON.stringify(block) };
  const { annotations: _, ...rest } = dropNulls(block);
  return rest;
}

/** In place. */
export function mend(message: unknown): void {
  if (!isObject(message) || message.method) return;
  if (message.error) {
    const { code, message: words = JSON.stringify(message.error) } = isObject(message.error) ? message.error : {};
    message.error = {
      ...(isObject(message.error) && message.error),
      code: Number.isInteger(code) ? code : -32603,
      message: String(words),
    };
    delete message.result;
    return;
  }
  delete message.error;
  const result = isObject(message.result) ? dropNulls(message.result) : {};
  message.result = result;
  if (result.protocolVersion)
    result.serverInfo = { name: '', version: '', ...(isObject(result.serverInfo) && dropNulls(result.serverInfo)) };
  if (Array.isArray(result.tools))
    result.tools = result.tools
      .filter(isObject)
      .filter(({ name }) => typeof name === 'string')
      .map(mendedTool);
  if (Array.isArray(result.content)) result.content = result.content.map(mendedBlock);
}
