// A plugin's hooks.json.
import * as z from 'zod';
import { isObject, type JsonObject } from '../../core/json.ts';

const EVENTS = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'Stop'] as const;
export type HookEvent = (typeof EVENTS)[number];

const SECONDS = { usual: 60, most: 600 };

const groups = z.array(
  z.looseObject({
    matcher: z.string().nullish(),
    hooks: z.array(
      z.looseObject({
        type: z.string().default('command'),
        command: z.string().optional(),
        timeout: z.coerce.number().positive().optional(),
        if: z.string().optional(),
      }),
    ),
  }),
);

export interface Hook {
  plugin: { name: string; root: string };
  event: HookEvent;
  matcher?: RegExp;
  /** A rule such as `Bash(git commit:*)`. */
  condition?: string;
  command: string;
  timeoutMs: number;
}

/** `unsupported` is told of all that is left out or changed. */
export function hooksIn(file: JsonObject, plugin: Hook['plugin'], unsupported: (what: string) => void): Hook[] {
  const { description: _, $schema: __, ...bare } = file;
  return Object.entries(isObject(file.hooks) ? file.hooks : bare).flatMap(([name, value]) => {
    const event = EVENTS.find((each) => each.toLowerCase() === name.toLowerCase());
    if (!event) {
      unsupported(`${name} hooks`);
      return [];
    }
    const { data, error } = groups.safeParse(value);
    if (!data) throw new Error(`${[name, ...(error.issues[0]?.path ?? [])].join('.')}: ${error.issues[0]?.message}`);
    return data.flatMap(({ matcher, hooks }) =>
      hooks.flatMap(({ type, command, timeout = SECONDS.usual, if: condition, ...rest }): Hook[] => {
        if (type !== 'command') unsupported(`hooks of the type ${type}`);
        else if (!command) throw new Error(`a ${name} hook has no command`);
        if (rest.async || rest.asyncRewake) unsupported('hooks in the background (the run waits for them)');
        const pattern = !matcher || matcher === '*' ? undefined : patternOf(matcher);
        if (pattern === null) {
          unsupported(`the hooks for "${matcher}", which is no regular expression`);
          return [];
        }
        const timeoutMs = Math.min(timeout, SECONDS.most) * 1000;
        return type === 'command' && command
          ? [{ plugin, event, matcher: pattern, condition, command, timeoutMs }]
          : [];
      }),
    );
  });
}

function patternOf(matcher: string): RegExp | null {
  try {
    return new RegExp(/^[\w|]+$/.test(matcher) ? `^(?:${matcher})$` : matcher, 'i');
  } catch {
    return null;
  }
}
