// Puts text into Markdown so that it stays text: it makes no link, mention or tag.
import { oneLine } from './text.ts';

/** As one line. */
export const escapeMarkdown = (text: string): string =>
  oneLine(text, 2000)
    .replace(/[\\`*_[\]<>|~&#$!]/g, '\\$&')
    .replace(/@/g, '@\u200b')
    .replace(/^(\d*)([-+.)])/, '$1\\$2');

export function fenced(text: string): string {
  const longestRun = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}text\n${text}\n${fence}`;
}
