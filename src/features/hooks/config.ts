// A plugin's hooks.json.
import * as z from 'zod';
import { fieldsIn, type Path, type Shape, suggestName, text } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { clip, normalizeKey } from '../../util/text.ts';
import { withinTime } from '../../util/time-box.ts';

const EVENTS = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'Stop'] as const;
export type HookEvent = (typeof EVENTS)[number];

const SECONDS = { usual: 60, most: 600 };

const MOST_HOOKS = 200;
const MATCH_MS = 200;

const list = z.array(z.custom<Json>(), 'expected a list');
const GROUP = { matcher: z.string().trim(), hooks: list };
const HOOK = {
  type: text.transform((type) => type.toLowerCase()),
  command: text,
  timeout: z.number('expected a number of seconds').positive(),
  if: z.string().trim(),
  async: z.unknown(),
  asyncRewake: z.unknown(),
};

export interface Hook {
  plugin: { name: string; root: string };
  event: HookEvent;
  matcher?: Pick<RegExp, 'test'>;
  /** A rule such as `Bash(git commit:*)`. */
  condition?: string;
  command: string;
  timeoutMs: number;
}

/** `unsupported` is told of all that is left out or changed. */
export function hooksIn(
  file: JsonObject,
  plugin: Hook['plugin'],
  unsupported: (what: string) => void,
  refuse: (path: Path, fault: string) => never,
): Hook[] {
  /** A hook may be a guard, so a name that is nearly a known one is not passed over. */
  function refuseSlip(name: string, known: readonly string[], path: Path): void {
    const meant = suggestName(name, known);
    if (meant) refuse([...path, name], `there is no "${clip(name, 60)}". Did you mean ${meant}?`);
  }
  function fields<Of extends Shape>(value: Json, shape: Of, path: Path) {
    const others: JsonObject = {};
    const known = fieldsIn(value, shape, path, refuse, others);
    const missing = Object.keys(shape).filter((name) => name.length > 2 && !(name in known));
    for (const name of Object.keys(others)) refuseSlip(name, missing, path);
    return known;
  }

  let count = 0;
  function groupFrom(group: Json, event: HookEvent, path: Path): Hook[] {
    const { matcher, hooks = refuse(path, 'expected a list of "hooks".') } = fields(group, GROUP, path);
    count += hooks.length;
    if (count > MOST_HOOKS) refuse(path, `a file may have up to ${MOST_HOOKS} hooks.`);
    const pattern = !matcher || matcher === '*' ? undefined : patternOf(matcher);
    if (pattern === null) unsupported(`the hooks for "${clip(matcher ?? '', 60)}", which is no regular expression`);

    return hooks.flatMap((hook, index): Hook[] => {
      const context = [...path, 'hooks', index];
      const {
        type = 'command',
        command,
        timeout = SECONDS.usual,
        if: condition,
        ...rest
      } = fields(hook, HOOK, context);
      if (type !== 'command') unsupported(`hooks of the type ${type}`);
      else if (!command) refuse(context, `a ${event} hook has no command.`);
      if (rest.async || rest.asyncRewake) unsupported('hooks in the background (the run waits for them)');
      if (type !== 'command' || !command || pattern === null) return [];
      const timeoutMs = Math.min(timeout, SECONDS.most) * 1000;
      return [{ plugin, event, matcher: pattern, condition, command, timeoutMs }];
    });
  }

  const { description: _, $schema: __, ...bare } = file;
  const wrapper = Object.keys(file).find((key) => normalizeKey(key) === 'hooks');
  const [top, events] = wrapper ? [[wrapper], file[wrapper] ?? {}] : [[], bare];
  if (!isObject(events)) refuse(top, 'expected the hooks by their event, such as PreToolUse.');
  return Object.entries(events).flatMap(([name, groups]) => {
    const event = EVENTS.find((each) => normalizeKey(each) === normalizeKey(name));
    if (event && !Array.isArray(groups)) refuse([...top, name], `${event}: expected a list.`);
    if (event && Array.isArray(groups))
      return groups.flatMap((group, index) => groupFrom(group, event, [...top, name, index]));
    refuseSlip(
      name,
      EVENTS.filter((each) => Math.abs(each.length - name.length) < 2),
      top,
    );
    unsupported(`${name} hooks`);
    return [];
  });
}

/** One that takes too long counts as a match: a guard had better run once too often. */
function patternOf(matcher: string): Hook['matcher'] | null {
  if (/^[\w|, ]+$/.test(matcher)) {
    const names = matcher.toLowerCase().split(/[|, ]/);
    return { test: (name) => names.includes(name.toLowerCase()) };
  }
  try {
    const pattern = new RegExp(matcher, 'i');
    return { test: (name) => withinTime(MATCH_MS, () => pattern.test(name)) ?? true };
  } catch {
    return null;
  }
}
