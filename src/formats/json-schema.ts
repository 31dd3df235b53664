// Validates values against a JSON Schema from outside, such as that of an MCP tool.
import type { ErrorObject, ValidateFunction } from 'ajv';
import * as z from 'zod';
import { isObject, type JsonObject } from '../util/json.ts';
import { roundLargeIntegers } from '../util/large-integers.ts';
import { runWithTimeout } from '../util/sync-timeout.ts';

const PATTERN_TIMEOUT_MS = 200;

/**
 * Ajv's regular expression engine. A pattern that is invalid in JavaScript or takes too long counts as a match, which
 * leaves the check to the schema's owner.
 */
const regExp = Object.assign(
  (pattern: string, flags: string) => ({
    toString: () => pattern,
    test(text: string): boolean {
      try {
        return runWithTimeout(PATTERN_TIMEOUT_MS, () => new RegExp(pattern, flags).test(text)) ?? true;
      } catch {
        return true;
      }
    },
  }),
  { code: 'regExp' },
);

/** Throws if the schema is invalid. Draft 7 is used if the schema names an old draft or is not valid in 2020-12. */
export type SchemaCompiler = (schema: JsonObject) => ValidateFunction;

let loading: Promise<SchemaCompiler> | undefined;

export function loadSchemaCompiler(): Promise<SchemaCompiler> {
  loading ??= Promise.all([import('ajv'), import('ajv/dist/2020.js')]).then(([draft7, draft2020]) => {
    const options = {
      strict: false,
      validateFormats: false,
      addUsedSchema: false,
      code: { regExp },
      logger: false,
    } as const;
    const ajv7 = new draft7.default.Ajv(options);
    const ajv2020 = new draft2020.default.Ajv2020(options);
    return ({ $schema: draft, $async: _, ...schema }) => {
      const isOldDraft = /draft-0/.test(String(draft)) || !ajv2020.validateSchema(schema);
      return isOldDraft ? ajv7.compile(schema) : ajv2020.compile(schema);
    };
  });
  return loading;
}

export function toSchemaIssue({ instancePath, message, params }: ErrorObject): { path: string[]; message: string } {
  let text = `${message}`;
  if (params.allowedValues) text += `: ${params.allowedValues.join(', ')}`;
  if (params.additionalProperty) text += `: ${params.additionalProperty}`;
  return { path: instancePath.split('/').slice(1), message: text };
}

/**
 * A zod schema that validates by `schema`, which is compiled on first use. If it cannot be compiled, any object passes,
 * and the schema's owner has to validate it.
 */
export function zodFromJsonSchema(schema: JsonObject, compile: SchemaCompiler): z.ZodType<JsonObject> {
  let validate: ValidateFunction | undefined;
  return z.custom<JsonObject>(isObject).superRefine((input, context) => {
    try {
      validate ??= compile(schema);
    } catch {
      return;
    }
    if (validate(roundLargeIntegers(input))) return;
    for (const error of validate.errors ?? []) context.addIssue({ code: 'custom', input, ...toSchemaIssue(error) });
  });
}
