// The masker of a process. It knows the secrets of Longrein's environment, and learns those of each workspace's files.
import { resolve } from 'node:path';
import { isPlainWord, type KnownSecret, knownSecretFinder, secretsInVariables } from '../core/secrets/known-secrets.ts';
import { findSecrets, type Masker, maskSpans, type WorkspaceSecrets } from '../core/secrets/masker.ts';
import { secretsInFile } from '../core/secrets/settings-files.ts';
import { mergeSpans, type SecretSpan } from '../core/secrets/span.ts';
import { looksRandom } from '../core/secrets/values.ts';
import type { Env } from '../models/providers.ts';
import { type SettingsScan, settingsScan } from '../workspace/files/settings-scan.ts';
import { wordsNotUsedIn } from '../workspace/files/word-search.ts';

const MAX_SECRETS_PER_FILE = 2000;
const MIN_WORD_CHARS = 6;
const MAX_SCANS = 16;
/** While a command prints, the files are looked at again after this many times as long as the last look took. */
const PAUSE_FACTOR = 50;

export interface LearningMasker extends Masker, WorkspaceSecrets {
  /** Learn pairs of a name and a value, and the files at the top of `folder`. `since` is when the run began. */
  learn(folder: string, more: [string, string][], since?: number): void;
  /** The part of `refresh` that needs no waiting. */
  scan(folder: string, paths?: string[]): void;
}

export function maskerFor(env: Env): LearningMasker {
  // A secret stays one when its file is changed or deleted.
  const secrets = new Map<string, KnownSecret & { mayBeTheModels: boolean }>();
  const scans = new Map<string, SettingsScan>();
  let finders: Partial<Record<'all' | 'unguessable', (text: string) => SecretSpan[]>> = {};
  const newWords: KnownSecret[] = [];
  const unusedWords = new Set<KnownSecret>();
  let wordSearch: Promise<unknown> | undefined;
  let runBegan = Infinity;
  let watched: { folder: string; nextLook: number } | undefined;

  function add(found: KnownSecret[], mayBeTheModels = false): void {
    for (const secret of found) {
      const key = `${secret.isShared} ${secret.lead}${secret.value}`;
      if (secrets.has(key)) continue;
      const known = { ...secret, mayBeTheModels };
      secrets.set(key, known);
      if (isPlainWord(known) && known.value.length >= MIN_WORD_CHARS) newWords.push(known);
      finders = {};
    }
  }

  function scanOf(folder: string): SettingsScan {
    const files =
      scans.get(folder) ??
      settingsScan(folder, ({ path, text, changedAt }) =>
        add(secretsInFile(path, text).slice(0, MAX_SECRETS_PER_FILE), changedAt >= runBegan),
      );
    scans.delete(folder);
    scans.set(folder, files);
    if (scans.size > MAX_SCANS) scans.delete(scans.keys().next().value ?? '');
    return files;
  }

  function scan(folder: string, paths: string[] = []): void {
    const files = scanOf(folder);
    const began = performance.now();
    for (const path of paths) files.visit(resolve(folder, path));
    files.advance();
    const ended = performance.now();
    watched = { folder, nextLook: ended + (ended - began) * PAUSE_FACTOR };
  }

  async function lookUpWords(folder: string, words: KnownSecret[]): Promise<void> {
    const unused = await wordsNotUsedIn(
      folder,
      words.map(({ value }) => value),
    );
    for (const word of words) if (unused.has(word.value)) setUnused(word, true);
  }

  function setUnused(word: KnownSecret, isUnused: boolean): void {
    word.isUnusedWord = isUnused;
    unusedWords[isUnused ? 'add' : 'delete'](word);
    finders = {};
  }

  function find(text: string): SecretSpan[] {
    finders.all ??= knownSecretFinder([...secrets.values()]);
    return findSecrets(text, finders.all);
  }

  /** A model may hit on a plain password by chance, and knows those that it has written into a file itself. */
  function findUnguessable(text: string): SecretSpan[] {
    finders.unguessable ??= knownSecretFinder(
      [...secrets.values()].filter(
        ({ value, mayBeTheModels }) =>
          !mayBeTheModels && value.length >= 12 && (looksRandom(value) || value.length >= 20),
      ),
    );
    return mergeSpans(finders.unguessable(text).filter(({ isWeak }) => !isWeak));
  }

  add(secretsInVariables(Object.entries(env)));
  return {
    find,
    scan,
    async refresh(folder, paths) {
      scan(folder, paths);
      // Calls that run side by side all wait for the one search.
      if (newWords.length) wordSearch = Promise.all([wordSearch, lookUpWords(folder, newWords.splice(0))]);
      await wordSearch;
    },
    all(text) {
      if (watched && performance.now() > watched.nextLook) scan(watched.folder);
      return maskSpans(text, find(text));
    },
    evident: (text) =>
      maskSpans(
        text,
        find(text).filter(({ isWeak }) => !isWeak),
      ),
    known(text) {
      // A word that the model uses by itself is a word of the project from then on.
      for (const word of unusedWords) if (text.includes(word.value)) setUnused(word, false);
      return maskSpans(text, findUnguessable(text));
    },
    learn(folder, more, since = Date.now()) {
      runBegan = Math.min(runBegan, since);
      add(more.map(([label, value]) => ({ label, value })));
      scanOf(folder).visit(folder);
    },
  };
}
