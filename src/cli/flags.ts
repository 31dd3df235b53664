// The flags of the commands that take settings, made from the settings' schema.

import type { Command } from 'commander';
import * as z from 'zod';
import { BUILTINS } from '../builtins.ts';
import type { LaunchOptions } from '../runtime/contracts.ts';
import { settingsSchema } from '../runtime/features.ts';
import { flagOf, type SettingValue } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { dockerImageIn, picturePathsIn, readPicture } from './image-flag.ts';

export type Flags = { json?: boolean; trust?: boolean; reset?: string[]; image?: string[]; [setting: string]: unknown };

const settingFields = Object.entries<z.ZodType>(settingsSchema(BUILTINS).shape);
const commandsWithSettings = new WeakSet<Command>();

/**
 * Marks a command as taking a flag for each setting. `addSettingFlags` adds them later, only to commands that can be
 * reached.
 */
export function withSettings(command: Command): Command {
  commandsWithSettings.add(command);
  return command;
}

/** Adds the settings' flags to `command` and its subcommands, where they are marked by `withSettings`. */
export function addSettingFlags(command: Command): void {
  command.commands.forEach(addSettingFlags);
  if (!commandsWithSettings.has(command)) return;
  for (const [name, field] of settingFields) {
    const { description, placeholder } = field.meta() ?? {};
    const usage = placeholder ? `${flagOf(name)} <${placeholder}>` : flagOf(name);
    const choices = choicesOf(field);
    const defaultValue = field instanceof z.ZodDefault ? field.def.defaultValue : undefined;
    let help = `${description}`;
    if (choices.length) help += `: ${choices.join(', ')}`;
    if (defaultValue !== undefined) help += ` (default: ${defaultValue})`;
    if (unwrap(field) instanceof z.ZodArray) command.option(usage, `${help}; may be repeated`, collectRepeated);
    else if (name === 'image') command.option(usage, help, collectRepeated);
    else command.option(usage, help);
  }
  command.option('--trust', "let this folder's own settings start programs and widen rights, until they change");
}

/** Commander's parser for a flag that may be repeated. */
export const collectRepeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/**
 * The values that the flag of a setting takes, if its schema lists them. Commander is not given them as `choices`: the
 * schema validates a setting, so that a flag and a settings file get the same error.
 */
export function settingChoices(flag: string | undefined): string[] {
  const field = settingFields.find(([name]) => flagOf(name) === flag)?.[1];
  return field ? choicesOf(field) : [];
}

function choicesOf(field: z.ZodType): string[] {
  const inner = unwrap(field);
  const value = inner instanceof z.ZodArray ? inner.element : inner;
  return value instanceof z.ZodEnum ? value.options.map(String) : [];
}

const unwrap = (field: z.core.$ZodType): z.core.$ZodType =>
  field instanceof z.ZodOptional || field instanceof z.ZodDefault ? unwrap(field.unwrap()) : field;

/** For a command that can attach pictures to the user's words. */
export const launchOptionsFromFlags = (flags: Flags): Pick<LaunchOptions, 'settings' | 'images' | 'trust'> => ({
  settings: settingValuesOf(flags),
  images: picturePathsIn(flags.image).map(readPicture),
  trust: flags.trust,
});

export function settingsFromFlags(flags: Flags): SettingValue[] {
  const [picture] = picturePathsIn(flags.image);
  if (picture) throw new UsageError(`--image ${picture}: only run, chat, resume and fork can attach a picture.`);
  return settingValuesOf(flags);
}

export function requireMessageForPictures(message: string | undefined, flags: Flags): void {
  const [picture] = picturePathsIn(flags.image);
  if (picture && message === undefined)
    throw new UsageError(`--image ${picture} needs a message to go with. Say what the picture is for.`);
}

const settingValuesOf = (flags: Flags): SettingValue[] => [
  ...(flags.reset ?? []).map((name) => ({ name, value: null, source: '--reset' })),
  ...settingFields.map(([name]) => ({
    name,
    value: name === 'image' ? dockerImageIn(flags.image) : flags[name],
    source: flagOf(name),
  })),
];

export function parseWholeNumber(flag: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new UsageError(`${flag} is "${text}": expected a whole number.`);
  return Number(text);
}
