// Parses a slash command: a message such as `/review src/app.ts "the login"`.

export interface SlashCommand {
  name: string;
  /** Everything after the name. */
  rest: string;
  /** The same text split into words. A quoted phrase is one word. */
  words: string[];
}

export function parseSlashCommand(text: string): SlashCommand | undefined {
  const [, name, rest = ''] = /^\s*\/([^\s/]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  const words = [...rest.matchAll(/"([^"\n]*)"|'([^'\n]*)'|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  );
  return name ? { name, rest: rest.trim(), words } : undefined;
}
