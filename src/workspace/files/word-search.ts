// Checks whether a project's own files use a word. A password that also occurs there, such as `postgres`, is an
// ordinary word and not a secret.
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import { ripgrep } from './ripgrep.ts';

const SEARCH_TIMEOUT_MS = 2000;
const SEARCH_ARGS = [
  '--fixed-strings',
  '--word-regexp',
  '--only-matching',
  '--null',
  '--max-filesize=1M',
  '--file=-',
  '.',
];

/**
 * Returns the `words` that occur in no file of `folder`, not counting settings files and ignored files. Empty if the
 * search fails.
 */
export async function findUnusedWords(folder: string, words: string[]): Promise<Set<string>> {
  const unused = new Set(words);
  // The words go through stdin, since other users can read a program's arguments.
  const options = { folder, input: words.join('\n'), signal: AbortSignal.timeout(SEARCH_TIMEOUT_MS) };
  try {
    for await (const record of ripgrep(SEARCH_ARGS, { ...options, separator: '\n' })) {
      const [path = '', word = ''] = record.split('\0');
      if (!settingsFileKind(path.replace(/^\.\//, ''))) unused.delete(word);
      if (!unused.size) break;
    }
    return unused;
  } catch {
    return new Set();
  }
}
