// Fills a skill's arguments and variables into its text, by Claude Code's rules.
import type { Json } from '../../util/json.ts';
import type { SlashCommand } from '../../util/slash-command.ts';

/** `declared` is the front matter's `arguments`: the names of the positions, as a list or one line. */
export function substitute(
  template: string,
  { rest, words }: Omit<SlashCommand, 'name'>,
  declared: Json | undefined,
  variables: Record<string, string>,
): { text: string; hasUsedArguments: boolean } {
  const names: string[] =
    [declared ?? []]
      .flat()
      .join(' ')
      .match(/[a-z_][\w-]*/gi) ?? [];
  const named = names.toSorted((a, b) => b.length - a.length).map((name) => `${name}\\b`);
  const forms = ['ARGUMENTS(?:\\[\\d+\\])?', '\\d+(?:[.,]\\d+)?', ...named];
  const placeholder = new RegExp(`\\$\\{(\\w+)\\}|((?<!\\\\)\\\\)?\\$(${forms.join('|')})`, 'g');

  /** Undefined leaves the placeholder as it is: a position that was not given, or a price such as $1.50. */
  function valueFor(token: string): string | undefined {
    if (token === 'ARGUMENTS') return rest;
    if (names.includes(token)) return words[names.indexOf(token)] ?? '';
    const [, position] = /^(?:ARGUMENTS\[)?(\d+)\]?$/.exec(token) ?? [];
    return position === undefined ? undefined : words[Number(position)];
  }

  let hasUsedArguments = false;
  const text = template.replace(placeholder, (all, variable, backslash, token) => {
    if (variable) return Object.hasOwn(variables, variable) ? (variables[variable] ?? all) : all;
    if (backslash) return `$${token}`;
    const value = valueFor(token);
    hasUsedArguments ||= value !== undefined;
    return value ?? all;
  });
  return { text, hasUsedArguments };
}
