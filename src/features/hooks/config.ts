// Parses a plugin's hooks.json.
import * as z from 'zod';
import { type FieldPath, type FieldSchemas, parseFields, suggestName, textSchema } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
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
  timeout: z.number('expected a number of seconds').positive(),
  if: z.string().trim(),
  async: z.unknown(),
  asyncRewake: z.unknown(),
};

export interface CommandHook {
  plugin: { name: string; root: string };
  event: CommandHookEvent;
  matcher?: Pick<RegExp, 'test'>;
  /** A rule such as `Bash(git commit:*)`. */
  condition?: string;
  command: string;
  timeoutMs: number;
}

/**
 * `unsupported` is called for everything that is left out or that works differently here. `refuse` throws for an error.
 */
export function parseHooks(
  file: JsonObject,
  plugin: CommandHook['plugin'],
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
        timeout = DEFAULT_TIMEOUT_SECONDS,
        if: condition,
        ...rest
      } = parseHookFields(hook, HOOK_FIELDS, hookPath);
      if (type !== 'command') unsupported(`hooks of the type ${type}`);
      else if (!command) refuse(hookPath, `a ${event} hook has no command.`);
      if (rest.async || rest.asyncRewake) unsupported('hooks in the background (the run waits for them)');
      if (type !== 'command' || !command || pattern === null) return [];
      const timeoutMs = Math.min(timeout, MAX_TIMEOUT_SECONDS) * 1000;
      return [{ plugin, event, matcher: pattern, condition, command, timeoutMs }];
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
