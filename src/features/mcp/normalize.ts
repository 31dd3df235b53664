// Fixes small faults in the responses of real MCP servers, for which the client would reject a whole list or result.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';

/** JSON-RPC's code for an internal error. */
const INTERNAL_ERROR = -32603;
const KNOWN_BLOCK_TYPES = ['text', 'image', 'audio', 'resource', 'resource_link'];

function dropNulls(object: JsonObject): JsonObject {
  for (const [key, value] of Object.entries(object)) if (value === null) delete object[key];
  return object;
}

/** Keeps only the fields that Longrein uses, so that a fault in another field does no harm. */
function normalizeTool({ name, title, description, inputSchema }: JsonObject): JsonObject {
  const { required, properties, ...schema } = isObject(inputSchema) ? inputSchema : {};
  const fixed: JsonObject = { type: 'object' };
  if (isObject(properties)) fixed.properties = properties;
  if (Array.isArray(required)) fixed.required = required;
  Object.assign(fixed, schema);
  if (schema.type) fixed.type = 'object';
  return { name, description: String(description ?? title ?? name), inputSchema: fixed };
}

function normalizeBlock(block: Json): Json {
  if (!isObject(block) || !KNOWN_BLOCK_TYPES.includes(String(block.type)))
    return { type: 'text', text: typeof block === 'string' ? block : JSON.stringify(block) };
  const { annotations: _, ...rest } = dropNulls(block);
  return rest;
}

/** Changes the message in place. Requests and notifications are left alone. */
export function normalizeResponse(message: unknown): void {
  if (!isObject(message) || message.method) return;
  if (message.error) {
    const error = isObject(message.error) ? message.error : {};
    const { code, message: text = JSON.stringify(message.error) } = error;
    message.error = { ...error, code: Number.isInteger(code) ? code : INTERNAL_ERROR, message: String(text) };
    delete message.result;
    return;
  }
  delete message.error;
  const result = isObject(message.result) ? dropNulls(message.result) : {};
  message.result = result;
  if (result.protocolVersion) {
    const given = isObject(result.serverInfo) ? dropNulls(result.serverInfo) : {};
    result.serverInfo = { name: '', version: '', ...given };
  }
  if (Array.isArray(result.tools))
    result.tools = result.tools
      .filter(isObject)
      .filter(({ name }) => typeof name === 'string')
      .map(normalizeTool);
  if (Array.isArray(result.content)) result.content = result.content.map(normalizeBlock);
}
