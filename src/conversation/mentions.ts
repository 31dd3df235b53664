// Finds the files that a message names: with `@`, or by a whole path, as a terminal writes that of a dropped file.

import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { statOf } from '../util/paths.ts';

/** A longer message is likely to hold a pasted log, whose paths the user does not mean to attach. */
const MAX_LINES_OF_PROSE = 5;
const MAX_PATH_CHARS = 4096;
const MAX_CANDIDATES = 500;
/** A word that starts as a mention does. Quoted parts and escaped characters belong to it, as in a shell. */
const MENTION = /(?<![^\s([])(?=@|['"]?(?:~?\/|file:\/\/))(?:@?'[^'\n]*'|@?"[^"\n]*"|\\.|\S)+/g;
/** A place in the file, as in `a.ts:12:3` or `a.ts#L12-20`. */
const LINE_SUFFIX = /[:#]L?\d[^/]{0,30}$/;

export interface FileMention {
  /** Absolute, with links unresolved. */
  path: string;
  /** Whether it has an `@` or a line to itself. Only then is a folder listed. */
  isDeliberate: boolean;
}

/** Each existing file or folder once, in the message's order. */
export function findMentions(message: string, folder: string, home: string): FileMention[] {
  let budget = MAX_CANDIDATES;
  function locate(word: string): string | undefined {
    if (word.length > MAX_PATH_CHARS || --budget < 0) return undefined;
    const hasAt = word.startsWith('@');
    const written = hasAt ? [word.slice(1), word.slice(1).replace(LINE_SUFFIX, '')] : [word];
    // Slashes alone, as in a comment of pasted code, do not name the file system's root.
    return written
      .flatMap(spellingsOf)
      .map((name) => name.replace(/^~(?=\/)/, () => home))
      .filter((name) => (hasAt ? name : isAbsolute(name) && /[^/.]/.test(name)))
      .map((name) => resolve(folder, name))
      .find(statOf);
  }

  const lines = message.trim().split('\n');
  const mentions = lines.flatMap((line, index): FileMention[] => {
    const words = line.match(MENTION) ?? [];
    // A path that was copied as text has its spaces unescaped.
    const wholeLine = words.length ? locate(line.trim()) : undefined;
    if (wholeLine) return [{ path: wholeLine, isDeliberate: true }];
    const hasOnlyPaths = !line.replace(MENTION, '').trim();
    const isProse = lines.length <= MAX_LINES_OF_PROSE || index === 0 || index === lines.length - 1;
    return words.flatMap((word) => {
      const isDeliberate = hasOnlyPaths || word.startsWith('@');
      const path = isDeliberate || isProse ? locate(word) : undefined;
      return path ? [{ path, isDeliberate }] : [];
    });
  });
  return mentions.filter(({ path }, index) => mentions.findIndex((other) => other.path === path) === index);
}

/** The names that a word may stand for: as it is or without its quoting, and with or without a sentence's punctuation. */
function spellingsOf(word: string): string[] {
  return [word, word.replace(/(?<=[^.])[.,;:!?)\]]+$/, '')].flatMap((each) => {
    const unquoted = each.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, '$1$2$3');
    if (!unquoted.startsWith('file://')) return [each, unquoted];
    try {
      return [fileURLToPath(unquoted)];
    } catch {
      return []; // It names another machine, or has a broken escape.
    }
  });
}
