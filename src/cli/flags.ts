// The flags of the commands that take settings, made from the settings' schema.
import type { Command } from 'commander';
import { fieldsOf } from '../core/coerce.ts';
import { UsageError } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { jsonSchema } from '../core/tool.ts';
import { featuresWith } from '../runtime/features.ts';
import { flagOf, type Given, schemaOf } from '../runtime/settings.ts';

export type Flags = { json?: boolean; trust?: boolean; reset?: string[]; [setting: string]: unknown };

const fields = fieldsOf(jsonSchema(schemaOf(featuresWith())));

export function withSettings(command: Command): Command {
  for (const [name, field] of fields) {
    const { enum: options } = isObject(field.items) ? field.items : field;
    const choices = Array.isArray(options) ? `: ${options.join(', ')}` : '';
    const fallback = field.default === undefined ? '' : ` (default: ${field.default})`;
    const help = `${field.description}${choices}${fallback}`;
    const usage = field.placeholder ? `${flagOf(name)} <${field.placeholder}>` : flagOf(name);
    if (field.type === 'array')
      command.option(usage, `${help}; may be repeated`, (value, all: string[] = []) => [...all, value]);
    else command.option(usage, help);
  }
  return command.option('--trust', "let this folder's own settings start programs and widen rights, until they change");
}

export const settingsIn = (flags: Flags): Given[] => [
  ...(flags.reset ?? []).map((name) => ({ name, value: null, source: '--reset' })),
  ...[...fields.keys()].map((name) => ({ name, value: flags[name], source: flagOf(name) })),
];

export function wholeNumber(flag: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new UsageError(`${flag} is "${text}": expected a whole number.`);
  return Number(text);
}
