// What helps with typing: the history, and the completion of commands and files.

import { join } from 'node:path';
import {
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
  type Editor,
  fuzzyFilter,
  type SlashCommand,
} from '@earendil-works/pi-tui';
import { readText, writeWhole } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { printable } from '../views/terminal.ts';
import { filesIn } from '../workspace/files/ripgrep.ts';
import { digestOf } from '../workspace/files/text-file.ts';

const MOST_REMEMBERED = 100;
const LONGEST_REMEMBERED = 10_000;
const MOST_FILES = 50_000;
const FRESH_MS = 10_000;

/** Each folder has its own. Returns the function that adds to it. */
export function keepHistory(editor: Editor, { home, folder, masker }: AppContext): (text: string) => void {
  const file = join(home, 'history', `${digestOf(folder)}.json`);
  const read = (): string[] => [(statOf(file) && parseJson(readText(file, 1e7))) || []].flat().map(String);
  for (const text of read()) editor.addToHistory(printable(text));
  return (text) => {
    editor.addToHistory(text);
    if (text.length <= LONGEST_REMEMBERED)
      writeWhole(file, JSON.stringify([...read(), masker.all(text)].slice(-MOST_REMEMBERED)));
  };
}

export function completionFor(commands: SlashCommand[], folder: string): AutocompleteProvider {
  const plain = new CombinedAutocompleteProvider(commands, folder);
  let listing: { at: number; files: Promise<string[]> } | undefined;

  async function list(): Promise<string[]> {
    const files: string[] = [];
    for await (const file of filesIn(folder))
      if (file === printable(file) && !file.includes('\n') && files.push(file) >= MOST_FILES) break;
    return files.sort((a, b) => a.length - b.length);
  }

  return {
    applyCompletion: (...args) => plain.applyCompletion(...args),
    shouldTriggerFileCompletion: (...args) => plain.shouldTriggerFileCompletion(...args),
    async getSuggestions(lines, line, column, options) {
      const [, prefix] = /(?:^|\s)(@[^\s"]*)$/.exec(lines[line]?.slice(0, column) ?? '') ?? [];
      if (!prefix) {
        const found = await plain.getSuggestions(lines, line, column, options);
        return found && { ...found, items: found.items.filter(({ value }) => value === printable(value)) };
      }
      if (!listing || performance.now() - listing.at > FRESH_MS)
        listing = { at: performance.now(), files: list().catch(() => []) };
      const found = fuzzyFilter(await listing.files, prefix.slice(1), (file) => file).slice(0, 20);
      const items = found.map((file) => ({ label: file, value: file.includes(' ') ? `@"${file}"` : `@${file}` }));
      return items.length ? { items, prefix } : null;
    },
  };
}
