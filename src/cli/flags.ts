// The flags of the commands that take settings, made from the settings' schema.

import type { Command } from 'commander';
import * as z from 'zod';
import { BUILTINS } from '../builtins.ts';
import { settingsSchema } from '../runtime/features.ts';
import { flagOf, type SettingValue } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';

export type Flags = { json?: boolean; trust?: boolean; reset?: string[]; [setting: string]: unknown };

const fields = Object.entries<z.ZodType>(settingsSchema(BUILTINS).shape);
const takers = new WeakSet<Command>();

/** Marks a command as one that takes them. */
export function withSettings(command: Command): Command {
  takers.add(command);
  return command;
}

/** Gives the flags to each marked command from this one down. */
export function addSettings(command: Command): void {
  command.commands.forEach(addSettings);
  if (!takers.has(command)) return;
  for (const [name, field] of fields) {
    const { description, placeholder } = field.meta() ?? {};
    const [bare, fallback] = [unwrapped(field), field instanceof z.ZodDefault ? field.def.defaultValue : undefined];
    const item = bare instanceof z.ZodArray ? bare.element : bare;
    const choices = item instanceof z.ZodEnum ? `: ${item.options.join(', ')}` : '';
    const help = `${description}${choices}${fallback === undefined ? '' : ` (default: ${fallback})`}`;
    const usage = placeholder ? `${flagOf(name)} <${placeholder}>` : flagOf(name);
    if (item === bare) command.option(usage, help);
    else command.option(usage, `${help}; may be repeated`, (value, all: string[] = []) => [...all, value]);
  }
  command.option('--trust', "let this folder's own settings start programs and widen rights, until they change");
}

const unwrapped = (field: z.core.$ZodType): z.core.$ZodType =>
  field instanceof z.ZodOptional || field instanceof z.ZodDefault ? unwrapped(field.unwrap()) : field;

export const settingsIn = (flags: Flags): SettingValue[] => [
  ...(flags.reset ?? []).map((name) => ({ name, value: null, source: '--reset' })),
  ...fields.map(([name]) => ({ name, value: flags[name], source: flagOf(name) })),
];

export function wholeNumber(flag: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new UsageError(`${flag} is "${text}": expected a whole number.`);
  return Number(text);
}
