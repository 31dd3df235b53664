// A message such as `/review src/app.ts "the login"`.

export interface SlashCommand {
  name: string;
  /** All that follows the name, and the same as words, where quotes hold several together. */
  rest: string;
  words: string[];
}

export function slashCommandIn(text: string): SlashCommand | undefined {
  const [, name, rest = ''] = /^\s*\/([^\s/]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  const words = [...rest.matchAll(/"([^"\n]*)"|'([^'\n]*)'|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  );
  return name ? { name, rest: rest.trim(), words } : undefined;
}
