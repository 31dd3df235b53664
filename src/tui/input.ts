// The editor's input history, and its completion of commands and file names.

import { join } from 'node:path';
import {
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
  type Editor,
  fuzzyFilter,
  type SlashCommand,
} from '@earendil-works/pi-tui';
import { readText, writeFileAtomic } from '../formats/user-files.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { printable } from '../views/terminal.ts';
import { listFilesWithRipgrep } from '../workspace/files/ripgrep.ts';
import { digestOf } from '../workspace/files/text-file.ts';

const MAX_HISTORY_ENTRIES = 100;
const MAX_HISTORY_ENTRY_CHARS = 10_000;
const MAX_FILES = 50_000;
const FILE_LIST_TTL_MS = 10_000;
const MAX_HISTORY_FILE_BYTES = 1e7;
const MAX_SUGGESTIONS = 20;

/** Loads the working directory's input history into the editor. Returns a function that adds an entry and saves it. */
export function loadInputHistory(editor: Editor, { home, folder, masker }: AppContext): (text: string) => void {
  const file = join(home, 'history', `${digestOf(folder)}.json`);
  function readHistory(): string[] {
    if (!statOf(file)) return [];
    const stored = parseJson(readText(file, MAX_HISTORY_FILE_BYTES)) || [];
    return Array.isArray(stored) ? stored.map(String) : [String(stored)];
  }
  for (const text of readHistory()) editor.addToHistory(printable(text));
  return (text) => {
    editor.addToHistory(text);
    if (text.length <= MAX_HISTORY_ENTRY_CHARS)
      writeFileAtomic(file, JSON.stringify([...readHistory(), masker.all(text)].slice(-MAX_HISTORY_ENTRIES)));
  };
}

export function createAutocomplete(commands: SlashCommand[], folder: string): AutocompleteProvider {
  const standard = new CombinedAutocompleteProvider(commands, folder);
  let listing: { at: number; files: Promise<string[]> } | undefined;

  async function listFiles(): Promise<string[]> {
    const files: string[] = [];
    for await (const file of listFilesWithRipgrep(folder)) {
      if (file === printable(file) && !file.includes('\n')) files.push(file);
      if (files.length >= MAX_FILES) break;
    }
    return files.sort((a, b) => a.length - b.length);
  }

  return {
    applyCompletion: (...args) => standard.applyCompletion(...args),
    shouldTriggerFileCompletion: (...args) => standard.shouldTriggerFileCompletion(...args),
    async getSuggestions(lines, line, column, options) {
      const beforeCursor = lines[line]?.slice(0, column) ?? '';
      const prefix = /(?:^|\s)(@[^\s"]*)$/.exec(beforeCursor)?.[1];
      if (!prefix) {
        const found = await standard.getSuggestions(lines, line, column, options);
        if (!found) return null;
        return { ...found, items: found.items.filter(({ value }) => value === printable(value)) };
      }
      if (!listing || performance.now() - listing.at > FILE_LIST_TTL_MS)
        listing = { at: performance.now(), files: listFiles().catch(() => []) };
      const found = fuzzyFilter(await listing.files, prefix.slice(1), (file) => file).slice(0, MAX_SUGGESTIONS);
      const items = found.map((file) => ({ label: file, value: file.includes(' ') ? `@"${file}"` : `@${file}` }));
      return items.length ? { items, prefix } : null;
    },
  };
}
