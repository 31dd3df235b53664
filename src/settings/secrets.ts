// Creates a process's secret masker. It knows the secrets in Longrein's environment, and learns those in each workspace's files.
import { resolve } from 'node:path';
import {
  createKnownSecretFinder,
  findSecretsInVariables,
  isPlainWord,
  type KnownSecret,
} from '../core/secrets/known-secrets.ts';
import { findSecrets, type Masker, maskSpans, type WorkspaceSecrets } from '../core/secrets/masker.ts';
import { findSecretsInFile } from '../core/secrets/settings-files.ts';
import { mergeSpans, type SecretSpan } from '../core/secrets/span.ts';
import { looksRandom } from '../core/secrets/values.ts';
import type { Env } from '../models/providers.ts';
import { createSettingsScan, type SettingsScan } from '../workspace/files/settings-scan.ts';
import { findUnusedWords } from '../workspace/files/word-search.ts';

const MAX_SECRETS_PER_FILE = 2000;
const MIN_WORD_CHARS = 6;
const MAX_CACHED_SCANS = 16;
/** While output is being masked, the files are scanned again after a pause this many times as long as the last scan took. */
const RESCAN_PAUSE_FACTOR = 50;

export interface LearningMasker extends Masker, WorkspaceSecrets {
  /** Learns `namedSecrets` (pairs of a name and a value), and the secrets in the files at the top of the run's `folder`. */
  learn(folder: string, namedSecrets: [string, string][], runStartedAt?: number): void;
  /** The synchronous part of `refresh`: it reads the files, but does not search the project for plain words. */
  scan(folder: string, paths?: string[]): void;
}

export function createMasker(env: Env): LearningMasker {
  // Secrets are never forgotten, even if the file that held one is changed or deleted.
  const secrets = new Map<string, KnownSecret & { mayBeFromModel: boolean }>();
  const scans = new Map<string, SettingsScan>();
  let finders: Partial<Record<'all' | 'unguessable', (text: string) => SecretSpan[]>> = {};
  // A password that is a plain word is masked wherever it appears only if the project's files do not use that word.
  const uncheckedWords: KnownSecret[] = [];
  const unusedWords = new Set<KnownSecret>();
  let wordSearch: Promise<unknown> | undefined;
  let runStartedAt = Infinity;
  let watched: { folder: string; nextScanAt: number } | undefined;

  function add(found: KnownSecret[], mayBeFromModel = false): void {
    for (const secret of found) {
      const key = `${secret.isShared} ${secret.lead}${secret.value}`;
      if (secrets.has(key)) continue;
      const known = { ...secret, mayBeFromModel };
      secrets.set(key, known);
      if (isPlainWord(known) && known.value.length >= MIN_WORD_CHARS) uncheckedWords.push(known);
      finders = {};
    }
  }

  /** Keeps the scans of the directories that were used last. */
  function openScan(folder: string): SettingsScan {
    const files =
      scans.get(folder) ??
      createSettingsScan(folder, ({ path, text, changedAt }) =>
        add(findSecretsInFile(path, text).slice(0, MAX_SECRETS_PER_FILE), changedAt >= runStartedAt),
      );
    scans.delete(folder);
    scans.set(folder, files);
    if (scans.size > MAX_CACHED_SCANS) scans.delete(scans.keys().next().value ?? '');
    return files;
  }

  function scan(folder: string, paths: string[] = []): void {
    const files = openScan(folder);
    const startedAt = performance.now();
    for (const path of paths) files.visit(resolve(folder, path));
    files.advance();
    const endedAt = performance.now();
    watched = { folder, nextScanAt: endedAt + (endedAt - startedAt) * RESCAN_PAUSE_FACTOR };
  }

  async function markUnusedWords(folder: string, words: KnownSecret[]): Promise<void> {
    const unused = await findUnusedWords(
      folder,
      words.map(({ value }) => value),
    );
    for (const word of words) if (unused.has(word.value)) setUnused(word, true);
  }

  function setUnused(word: KnownSecret, isUnused: boolean): void {
    word.isUnusedWord = isUnused;
    if (isUnused) unusedWords.add(word);
    else unusedWords.delete(word);
    finders = {};
  }

  function find(text: string): SecretSpan[] {
    finders.all ??= createKnownSecretFinder([...secrets.values()]);
    return findSecrets(text, finders.all);
  }

  /** Skips simple passwords, which a model may write by chance, and secrets in files that the model may have written. */
  function findUnguessable(text: string): SecretSpan[] {
    finders.unguessable ??= createKnownSecretFinder(
      [...secrets.values()].filter(
        ({ value, mayBeFromModel }) =>
          !mayBeFromModel && value.length >= 12 && (looksRandom(value) || value.length >= 20),
      ),
    );
    return mergeSpans(finders.unguessable(text).filter(({ isWeak }) => !isWeak));
  }

  add(findSecretsInVariables(Object.entries(env)));
  return {
    find,
    scan,
    async refresh(folder, paths) {
      scan(folder, paths);
      // Concurrent calls all wait for the searches that are in progress.
      if (uncheckedWords.length)
        wordSearch = Promise.all([wordSearch, markUnusedWords(folder, uncheckedWords.splice(0))]);
      await wordSearch;
    },
    all(text) {
      if (watched && performance.now() > watched.nextScanAt) scan(watched.folder);
      return maskSpans(text, find(text));
    },
    evident: (text) =>
      maskSpans(
        text,
        find(text).filter(({ isWeak }) => !isWeak),
      ),
    known(text) {
      // Once the model has used a word of its own accord, that word counts as used in the project.
      for (const word of unusedWords) if (text.includes(word.value)) setUnused(word, false);
      return maskSpans(text, findUnguessable(text));
    },
    learn(folder, namedSecrets, startedAt = Date.now()) {
      runStartedAt = Math.min(runStartedAt, startedAt);
      add(namedSecrets.map(([label, value]) => ({ label, value })));
      openScan(folder).visit(folder);
    },
  };
}
