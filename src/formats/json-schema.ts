// Checking values against a JSON Schema that someone else wrote.
import type { ErrorObject, ValidateFunction } from 'ajv';
import * as z from 'zod';
import { isObject, type JsonObject } from '../util/json.ts';
import { withinTime } from '../util/time-box.ts';

const PATTERN_MS = 200;

/** A pattern that is illegal here, or takes too long, is left to the schema's owner. */
const regExp = Object.assign(
  (pattern: string, flags: string) => ({
    toString: () => pattern,
    test(text: string): boolean {
      try {
        return withinTime(PATTERN_MS, () => new RegExp(pattern, flags).test(text)) ?? true;
      } catch {
        return true;
      }
    },
  }),
  { code: 'regExp' },
);

/** Throws if the schema is not one. It goes by the draft that it names, and otherwise by the first that it is valid in. */
export type Compile = (schema: JsonObject) => ValidateFunction;

let loading: Promise<Compile> | undefined;

export function schemaCompiler(): Promise<Compile> {
  loading ??= Promise.all([import('ajv'), import('ajv/dist/2020.js')]).then(([seventh, latest]) => {
    const options = {
      strict: false,
      validateFormats: false,
      addUsedSchema: false,
      code: { regExp },
      logger: false,
    } as const;
    const [old, modern] = [new seventh.default.Ajv(options), new latest.default.Ajv2020(options)];
    return ({ $schema: draft, $async: _, ...schema }) =>
      (/draft-0/.test(String(draft)) || !modern.validateSchema(schema) ? old : modern).compile(schema);
  });
  return loading;
}

export const faultOf = ({ instancePath, message, params }: ErrorObject): { path: string[]; message: string } => ({
  path: instancePath.split('/').slice(1),
  message: `${message}${params.allowedValues ? `: ${params.allowedValues.join(', ')}` : ''}${params.additionalProperty ? `: ${params.additionalProperty}` : ''}`,
});

/** It is compiled on first use. Under a schema that cannot be compiled any object passes, and its owner is the judge. */
export function inputFrom(schema: JsonObject, compile: Compile): z.ZodType<JsonObject> {
  let validate: ValidateFunction | undefined;
  return z.custom<JsonObject>(isObject).superRefine((input, context) => {
    try {
      validate ??= compile(schema);
    } catch {
      return;
    }
    for (const error of validate(input) ? [] : (validate.errors ?? []))
      context.addIssue({ code: 'custom', input, ...faultOf(error) });
  });
}
