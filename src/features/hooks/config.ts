// Parses the hooks in a plugin's hooks.json, or in Claude Code's settings.
import * as z from 'zod';
import { type FieldPath, type FieldSchemas, parseFields, suggestName, textSchema } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { shellQuote } from '../../util/shell.ts';
import { runWithTimeout } from '../../util/sync-timeout.ts';
import { clip, normalizeKey } from '../../util/text.ts';

const EVENTS = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'Stop'] as const;
export type CommandHookEvent = (typeof EVENTS)[number];

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_TIMEOUT_SECONDS = 600;
const MAX_HOOKS = 200;
const MATCH_TIMEOUT_MS = 200;

const list = z.array(z.custom<Json>(), 'expected a list');
const GROUP_FIELDS = { matcher: z.string().trim(), hooks: list };
const HOOK_FIELDS = {
  type: textSchema.transform((type) => type.toLowerCase()),
  command: textSchema,
  args: z.array(z.coerce.string(), 'expected a list'),
  timeout: z.number('expected a number of seconds').positive(),
  if: z.string().trim(),
  async: z.unknown(),
  asyncRewake: z.unknown(),
};

/** The words of a hook's command, any of which may name a script. */
export const COMMAND_WORD = /[^\s;|&]+/g;

export interface CommandHook {
  /** A plugin with its root, or a settings file with its project's folder, as a path from the workspace. */
  source: { name: string; root?: string; projectDir?: string };
  event: CommandHookEvent;
  matcher?: Pick<RegExp, 'test'>;
  /** A rule such as `Bash(git commit:*)`. */
  condition?: string;
  command: string;
  /** The words of `command` that name a script of the project: its path in the project, and in the user's checkout. */
  scripts?: { word: string; inProject: string; original: string }[];
  timeoutMs: number;
}

/**
 * `unsupported` is called for everything that is left out or that works differently here. `refuse` throws for an error.
 */
export function parseHooks(
  file: JsonObject,
  source: CommandHook['source'],
  unsupported: (what: string) => void,
  refuse: (path: FieldPath, fault: string) => never,
): CommandHook[] {
  /** A hook may be a guard, so a name that looks like a misspelling of a known one is an error, and is not ignored. */
  function refuseMisspelling(name: string, known: readonly string[], path: FieldPath): void {
    const suggestion = suggestName(name, known);
    if (suggestion) refuse([...path, name], `there is no "${clip(name, 60)}". Did you mean ${suggestion}?`);
  }
  function parseHookFields<Fields extends FieldSchemas>(value: Json, shape: Fields, path: FieldPath) {
    const unknownFields: JsonObject = {};
    const known = parseFields(value, shape, path, refuse, unknownFields);
    const missing = Object.keys(shape).filter((name) => name.length > 2 && !(name in known));
    for (const name of Object.keys(unknownFields)) refuseMisspelling(name, missing, path);
    return known;
  }

  let hookCount = 0;
  function parseGroup(group: Json, event: CommandHookEvent, path: FieldPath): CommandHook[] {
    const { matcher, hooks } = parseHookFields(group, GROUP_FIELDS, path);
    if (!hooks) refuse(path, 'expected a list of "hooks".');
    hookCount += hooks.length;
    if (hookCount > MAX_HOOKS) refuse(path, `a file may have up to ${MAX_HOOKS} hooks.`);
    const pattern = !matcher || matcher === '*' ? undefined : compileMatcher(matcher);
    if (pattern === null) unsupported(`the hooks for "${clip(matcher ?? '', 60)}", which is no regular expression`);

    return hooks.flatMap((hook, index): CommandHook[] => {
      const hookPath = [...path, 'hooks', index];
      const {
        type = 'command',
        command,
        args,
        timeout = DEFAULT_TIMEOUT_SECONDS,
        if: condition,
        ...rest
      } = parseHookFields(hook, HOOK_FIELDS, hookPath);
      if (type !== 'command') unsupported(`hooks of the type ${type}`);
      else if (!command) refuse(hookPath, `a ${event} hook has no command.`);
      if (rest.async || rest.asyncRewake) unsupported('hooks in the background (the run waits for them)');
      if (type !== 'command' || !command || pattern === null) return [];
      const timeoutMs = Math.min(timeout, MAX_TIMEOUT_SECONDS) * 1000;
      return [
        {
          source,
          event,
          matcher: pattern,
          condition,
          command: args ? toCommandLine([command, ...args]) : command,
          timeoutMs,
        },
      ];
    });
  }

  const { description: _, $schema: __, ...bare } = file;
  const wrapper = Object.keys(file).find((key) => normalizeKey(key) === 'hooks');
  const basePath = wrapper ? [wrapper] : [];
  const events = wrapper ? (file[wrapper] ?? {}) : bare;
  if (!isObject(events)) refuse(basePath, 'expected the hooks by their event, such as PreToolUse.');
  return Object.entries(events).flatMap(([name, groups]) => {
    const event = EVENTS.find((each) => normalizeKey(each) === normalizeKey(name));
    if (!event) {
      const similarInLength = EVENTS.filter((each) => Math.abs(each.length - name.length) < 2);
      refuseMisspelling(name, similarInLength, basePath);
      unsupported(`${name} hooks`);
      return [];
    }
    if (!Array.isArray(groups)) refuse([...basePath, name], `${event}: expected a list.`);
    return groups.flatMap((group, index) => parseGroup(group, event, [...basePath, name, index]));
  });
}

/** With `args`, each word reaches the program as it is, except for Claude Code's variables. */
function toCommandLine(words: string[]): string {
  const quotePart = (part: string, index: number): string => (index % 2 ? `"$${part}"` : part && shellQuote(part));
  return words
    .map(
      (word) =>
        word
          .split(/\$\{(CLAUDE_\w+)\}/)
          .map(quotePart)
          .join('') || "''",
    )
    .join(' ');
}

/**
 * A matcher is a list of names or a regular expression. Returns null for an invalid expression. A match that times out
 * counts as a match, since it is safer to run a guard too often than to skip it.
 */
function compileMatcher(matcher: string): CommandHook['matcher'] | null {
  if (/^[\w|, ]+$/.test(matcher)) {
    const names = matcher.toLowerCase().split(/[|, ]/);
    return { test: (name) => names.includes(name.toLowerCase()) };
  }
  try {
    const pattern = new RegExp(matcher, 'i');
    return { test: (name) => runWithTimeout(MATCH_TIMEOUT_MS, () => pattern.test(name)) ?? true };
  } catch {
    return null;
  }
}
