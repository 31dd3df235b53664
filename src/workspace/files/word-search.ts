// Whether a project's own files use a word. A password that they use, as they would `postgres`, is a word and no more.
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import { ripgrep } from './ripgrep.ts';

const SEARCH_MS = 2000;
const QUERY = ['--fixed-strings', '--word-regexp', '--only-matching', '--null', '--max-filesize=1M', '--file=-', '.'];

/** Those of `words` that stand in no file of `folder` but its settings and ignored files. None, if the search fails. */
export async function wordsNotUsedIn(folder: string, words: string[]): Promise<Set<string>> {
  const unused = new Set(words);
  // The words go through stdin, since other users can read a program's arguments.
  const options = { folder, input: words.join('\n'), signal: AbortSignal.timeout(SEARCH_MS) };
  try {
    for await (const record of ripgrep(QUERY, { ...options, separator: '\n' })) {
      const [path = '', word = ''] = record.split('\0');
      if (!settingsFileKind(path.replace(/^\.\//, ''))) unused.delete(word);
      if (!unused.size) break;
    }
    return unused;
  } catch {
    return new Set();
  }
}
