// Which secrets Longrein knows by value: those of its environment, and those of a workspace's .env files.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { isSecretName, type Masker, maskerOf } from '../core/secrets.ts';
import type { Env } from '../models/providers.ts';
import { statOf } from '../workspace/paths.ts';

const LARGEST_FILE = 100_000;

const secretsIn = (variables: object): [string, string][] =>
  Object.entries(variables).filter(([name, value]) => value && isSecretName(name));

export function maskerFor(env: Env): Masker & { learn(folder: string, more: [string, string][]): void } {
  let masker = maskerOf(secretsIn(env));
  return {
    all: (text) => masker.all(text),
    known: (text) => masker.known(text),
    learn(folder, more) {
      const paths = readdirSync(folder)
        .filter((name) => /^\.env(?:\.(?!example|sample|template)[\w.]+)?$/.test(name))
        .map((name) => join(folder, name));
      const files = paths.filter((path) => statOf(path)?.isFile() && (statOf(path)?.size ?? 0) < LARGEST_FILE);
      masker = maskerOf(
        [env, ...files.map((path) => parseEnv(new TextDecoder().decode(readFileSync(path))))]
          .flatMap(secretsIn)
          .concat(more),
      );
    },
  };
}
