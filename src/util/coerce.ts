// Converts a value to the type that its JSON Schema asks for, where the conversion is unambiguous. It does not
// validate.
import { isObject, type Json, type JsonObject, parseJson, parseLooseJson } from './json.ts';
import { digitsOf, roundLargeIntegers, toExactNumber, wrapLargeIntegers } from './large-integers.ts';

export function coerce(value: Json, schema: JsonObject): Json {
  return roundLargeIntegers(coerceExactly(value, schema));
}

/** Like `coerce`, but an integer that a number would round comes out wrapped, as `large-integers.ts` describes. */
export function coerceExactly(value: Json, schema: JsonObject): Json {
  const typed = coerceShallow(value, schema);
  const { items } = schema;
  if (Array.isArray(typed) && isObject(items)) return typed.map((item) => coerceExactly(item, items));
  const fields = propertySchemas(schema);
  if (!isObject(typed) || !fields.size) return typed;
  return Object.fromEntries(
    Object.entries(typed).map(([key, field]) => [key, coerceExactly(field ?? null, fields.get(key) ?? {})]),
  );
}

function coerceShallow(value: Json, schema: JsonObject): Json {
  if (schema.type === 'string' && (typeof value === 'number' || typeof value === 'boolean')) return String(value);
  if (schema.type === 'string' && isObject(value)) return digitsOf(value) ?? value;
  if (typeof value !== 'string') return value;

  const word = value.trim().toLowerCase();
  if (Array.isArray(schema.enum)) return schema.enum.find((option) => String(option).toLowerCase() === word) ?? value;
  switch (schema.type) {
    case 'integer':
    case 'number':
      return /^-?(?:\d+(?:\.\d*)?|\.\d+)$/.test(word) ? toExactNumber(word) : value;
    case 'boolean':
      if (/^(?:true|yes|on)$/.test(word)) return true;
      return /^(?:false|no|off)$/.test(word) ? false : value;
    case 'array': {
      const parsed = parseJson(wrapLargeIntegers(value));
      if (Array.isArray(parsed)) return parsed;
      return isObject(parsed) && !digitsOf(parsed) ? [parsed] : [value];
    }
    case 'object': {
      const loose = parseLooseJson(wrapLargeIntegers(value));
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
