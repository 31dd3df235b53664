// The flags of the commands that take settings, made from the settings' schema.
import type { Command } from 'commander';
import { fieldsOf } from '../core/coerce.ts';
import { jsonSchema } from '../core/tool.ts';
import { featuresWith } from '../runtime/features.ts';
import { flagOf, type Given, schemaOf } from '../runtime/settings.ts';

export type Flags = { json?: boolean; reset?: string[]; [setting: string]: unknown };

const fields = fieldsOf(jsonSchema(schemaOf(featuresWith())));

export function withSettings(command: Command): Command {
  for (const [name, field] of fields) {
    const choices = Array.isArray(field.enum) ? `: ${field.enum.join(', ')}` : '';
    const fallback = field.default === undefined ? '' : ` (default: ${field.default})`;
    command.option(`${flagOf(name)} <${field.placeholder}>`, `${field.description}${choices}${fallback}`);
  }
  return command;
}

export const settingsIn = (flags: Flags): Given[] => [
  ...(flags.reset ?? []).map((name) => ({ name, value: null, source: '--reset' })),
  ...[...fields.keys()].map((name) => ({ name, value: flags[name], source: flagOf(name) })),
];
