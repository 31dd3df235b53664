// The user's profiles: each a file of versions with their evidence, of which one is current.
import { join } from 'node:path';
import * as z from 'zod';
import { namesIn, readText, refuser, writeWhole } from '../formats/user-files.ts';
import { readYamlValue } from '../formats/yaml-file.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { type Profile, profile, profileIn } from './profile.ts';

const LARGEST_FILE = 200_000;
export const DEFAULT = 'default';

const evidence = z.object({
  /** The run and its round. */
  id: z.string(),
  suite: z.string(),
  model: z.string(),
  against: z.string(),
  tasks: z.number(),
  /** Pass rates on the held-out tasks. */
  before: z.number(),
  after: z.number(),
  p: z.number(),
  threshold: z.number(),
});

const history = z.looseObject({
  /** Counts from 1. Version 0 is the defaults. */
  current: z.number().default(0),
  versions: z.array(z.object({ profile, why: z.string(), at: z.string(), evidence })).default([]),
  /** Changes with code, which wait for the user's approval. */
  proposals: z.array(z.object({ changes: profile, why: z.string() })).default([]),
  /** For each suite, the candidates that have met its held-out tasks since one was last adopted. */
  looks: z.record(z.string(), z.array(z.string())).default({}),
});
export type History = z.infer<typeof history>;

const folderIn = (home: string): string => join(home, 'tuning', 'profiles');

export const profileNames = (home: string): string[] =>
  namesIn(folderIn(home)).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

function fileOf(home: string, name: string): string {
  if (/^[a-z][\w-]{0,39}$/i.test(name) && name.toLowerCase() !== DEFAULT)
    return join(folderIn(home), `${name.toLowerCase()}.json`);
  throw new UsageError(`"${clip(name, 60)}" cannot name a profile of yours. Use up to 40 letters, digits, _ and -.`);
}

export function historyOf(home: string, name: string): History {
  const path = fileOf(home, name);
  const { data } = history.safeParse(statOf(path) ? parseJson(readText(path, Infinity)) : {});
  if (!data) throw new UsageError(`${path} is damaged. Mend it, or move it away to start the profile anew.`);
  return data;
}

export function amend(home: string, name: string, change: (history: History) => void): History {
  const stored = historyOf(home, name);
  change(stored);
  writeWhole(fileOf(home, name), JSON.stringify(stored, null, 2));
  return stored;
}

export function knownHistory(home: string, name: string): History {
  if (profileNames(home).includes(name.toLowerCase())) return historyOf(home, name);
  throw new UsageError(
    `There is no profile "${clip(name, 60)}". ${didYouMean(name, [DEFAULT, ...profileNames(home)])}`,
  );
}

export const isProfileFile = (wanted: string): boolean => /\/|\.(?:ya?ml|json)$/i.test(wanted);

/** The name that is returned means this very profile for good. */
export async function findProfile(
  home: string,
  wanted: string,
  absolute: (path: string) => string,
): Promise<{ name: string; profile: Profile }> {
  if (isProfileFile(wanted)) return { name: absolute(wanted), profile: await readProfile(absolute(wanted)) };
  const [, name = '', given] = /^(.*?)(?:@(\d+))?$/s.exec(wanted.toLowerCase()) ?? [];
  if (name === DEFAULT) return { name, profile: {} };
  const { current, versions } = knownHistory(home, name);
  const version = Number(given ?? current);
  if (version > versions.length) throw new UsageError(`The profile ${name} has versions 0 to ${versions.length}.`);
  return { name: `${name}@${version}`, profile: versions[version - 1]?.profile ?? {} };
}

async function readProfile(path: string): Promise<Profile> {
  const { value, at } = await readYamlValue(path, LARGEST_FILE);
  return profileIn(value ?? {}, refuser({ at }));
}
