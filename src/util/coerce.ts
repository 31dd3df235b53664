// Converts a value to the type that its JSON Schema asks for, where the conversion is unambiguous. It does not
// validate.
import { isObject, type Json, type JsonObject, parseJson, parseLooseJson } from './json.ts';

export function coerce(value: Json, schema: JsonObject): Json {
  const typed = coerceShallow(value, schema);
  const { items } = schema;
  if (Array.isArray(typed) && isObject(items)) return typed.map((item) => coerce(item, items));
  const fields = propertySchemas(schema);
  if (!isObject(typed) || !fields.size) return typed;
  return Object.fromEntries(
    Object.entries(typed).map(([key, field]) => [key, coerce(field ?? null, fields.get(key) ?? {})]),
  );
}

function coerceShallow(value: Json, schema: JsonObject): Json {
  if (schema.type === 'string' && (typeof value === 'number' || typeof value === 'boolean')) return String(value);
  if (typeof value !== 'string') return value;

  const word = value.trim().toLowerCase();
  if (Array.isArray(schema.enum)) return schema.enum.find((option) => String(option).toLowerCase() === word) ?? value;
  switch (schema.type) {
    case 'integer':
    case 'number':
      return /^-?(?:\d+(?:\.\d*)?|\.\d+)$/.test(word) ? Number(word) : value;
    case 'boolean':
      if (/^(?:true|yes|on)$/.test(word)) return true;
      return /^(?:false|no|off)$/.test(word) ? false : value;
    case 'array': {
      const parsed = parseJson(value);
      if (Array.isArray(parsed)) return parsed;
      return isObject(parsed) ? [parsed] : [value];
    }
    case 'object': {
      const loose = parseLooseJson(value);
      return 'value' in loose && isObject(loose.value) ? loose.value : value;
    }
    default:
      return value;
  }
}

/** The schemas of an object schema's fields, by name. */
export const propertySchemas = (schema: JsonObject): Map<string, JsonObject> =>
  new Map(
    Object.entries(isObject(schema.properties) ? schema.properties : {}).map(([key, field]) => [
      key,
      isObject(field) ? field : {},
    ]),
  );
