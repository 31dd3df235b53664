// The masker of a process. It knows the secrets of Longrein's environment, and learns those of each workspace's files.
import { resolve } from 'node:path';
import { type KnownSecret, knownSecretFinder, secretsInVariables } from '../core/secrets/known-secrets.ts';
import { findSecrets, type Masker, maskSpans, type WorkspaceSecrets } from '../core/secrets/masker.ts';
import { secretsInFile } from '../core/secrets/settings-files.ts';
import { mergeSpans, type SecretSpan } from '../core/secrets/span.ts';
import { looksRandom } from '../core/secrets/values.ts';
import type { Env } from '../models/providers.ts';
import { type SettingsScan, settingsScan } from '../workspace/settings-scan.ts';

const MAX_SECRETS_PER_FILE = 2000;
const MAX_SCANS = 16;
/** While a command prints, the files are looked at again after this many times as long as the last look took. */
const PAUSE_FACTOR = 50;

export interface LearningMasker extends Masker, WorkspaceSecrets {
  /** Learn pairs of a name and a value, and the files at the top of `folder`. `since` is when the run began. */
  learn(folder: string, more: [string, string][], since?: number): void;
}

export function maskerFor(env: Env): LearningMasker {
  // A secret stays one when its file is changed or deleted.
  const secrets = new Map<string, KnownSecret & { mayBeTheModels: boolean }>();
  const scans = new Map<string, SettingsScan>();
  let finders: Partial<Record<'all' | 'unguessable', (text: string) => SecretSpan[]>> = {};
  let runBegan = Infinity;
  let watched: { folder: string; nextLook: number } | undefined;

  function add(found: KnownSecret[], mayBeTheModels = false): void {
    for (const secret of found) {
      const key = `${secret.isShared} ${secret.lead}${secret.value}`;
      if (secrets.has(key)) continue;
      secrets.set(key, { ...secret, mayBeTheModels });
      finders = {};
    }
  }

  function scanOf(folder: string): SettingsScan {
    const scan =
      scans.get(folder) ??
      settingsScan(folder, ({ path, text, changedAt }) =>
        add(secretsInFile(path, text).slice(0, MAX_SECRETS_PER_FILE), changedAt >= runBegan),
      );
    scans.delete(folder);
    scans.set(folder, scan);
    if (scans.size > MAX_SCANS) scans.delete(scans.keys().next().value ?? '');
    return scan;
  }

  function refresh(folder: string, paths: string[] = []): void {
    const scan = scanOf(folder);
    const began = performance.now();
    for (const path of paths) scan.visit(resolve(folder, path));
    scan.advance();
    const ended = performance.now();
    watched = { folder, nextLook: ended + (ended - began) * PAUSE_FACTOR };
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
    refresh,
    all(text) {
      if (watched && performance.now() > watched.nextLook) refresh(watched.folder);
      return maskSpans(text, find(text));
    },
    evident: (text) =>
      maskSpans(
        text,
        find(text).filter(({ isWeak }) => !isWeak),
      ),
    known: (text) => maskSpans(text, findUnguessable(text)),
    learn(folder, more, since = Date.now()) {
      runBegan = Math.min(runBegan, since);
      add(more.map(([label, value]) => ({ label, value })));
      scanOf(folder).visit(folder);
    },
  };
}
