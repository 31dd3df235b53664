// Stores the user's profiles. Each is one file with all its versions, the evidence for each, and which is current.
import { join } from 'node:path';
import * as z from 'zod';
import { createFieldThrower, listNames, readText, writeFileAtomic } from '../formats/user-files.ts';
import { readYamlFile } from '../formats/yaml-file.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { type Profile, parseProfile, profileSchema } from './profile.ts';

const MAX_FILE_BYTES = 200_000;
export const DEFAULT_PROFILE = 'default';

/** The comparison that justified adopting a version. */
const evidenceSchema = z.object({
  /** The `evolve` run and the round in it. */
  id: z.string(),
  suite: z.string(),
  model: z.string(),
  /** The profile that this version was compared with. */
  against: z.string(),
  tasks: z.number(),
  /** Pass rates on the held-out tasks. */
  before: z.number(),
  after: z.number(),
  /** The p-value of the gain, and the threshold that it had to meet. */
  p: z.number(),
  threshold: z.number(),
});

const historySchema = z.looseObject({
  /** Counts from 1. Version 0 is the defaults. */
  current: z.number().default(0),
  versions: z
    .array(z.object({ profile: profileSchema, why: z.string(), at: z.string(), evidence: evidenceSchema }))
    .default([]),
  /** Changes with code, which wait for the user's approval. */
  proposals: z.array(z.object({ changes: profileSchema, why: z.string() })).default([]),
  /** For each suite, the candidates that were tested on its held-out tasks since one was last adopted. */
  looks: z.record(z.string(), z.array(z.string())).default({}),
});
export type ProfileHistory = z.infer<typeof historySchema>;

const profilesDirectory = (home: string): string => join(home, 'tuning', 'profiles');

export const listProfileNames = (home: string): string[] =>
  listNames(profilesDirectory(home)).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

function historyFile(home: string, name: string): string {
  if (/^[a-z][\w-]{0,39}$/i.test(name) && name.toLowerCase() !== DEFAULT_PROFILE)
    return join(profilesDirectory(home), `${name.toLowerCase()}.json`);
  throw new UsageError(`"${clip(name, 60)}" cannot name a profile of yours. Use up to 40 letters, digits, _ and -.`);
}

/** A profile that does not exist yet has an empty history. */
export function readProfileHistory(home: string, name: string): ProfileHistory {
  const path = historyFile(home, name);
  const { data } = historySchema.safeParse(statOf(path) ? parseJson(readText(path, Infinity)) : {});
  if (!data) throw new UsageError(`${path} is damaged. Fix it, or move it away to start the profile anew.`);
  return data;
}

/** Reads a profile's history, lets `change` modify it in place, and writes it back. */
export function updateProfileHistory(
  home: string,
  name: string,
  change: (history: ProfileHistory) => void,
): ProfileHistory {
  const stored = readProfileHistory(home, name);
  change(stored);
  writeFileAtomic(historyFile(home, name), JSON.stringify(stored, null, 2));
  return stored;
}

export function requireProfileHistory(home: string, name: string): ProfileHistory {
  if (listProfileNames(home).includes(name.toLowerCase())) return readProfileHistory(home, name);
  throw new UsageError(
    `There is no profile "${clip(name, 60)}". ${didYouMean(name, [DEFAULT_PROFILE, ...listProfileNames(home)])}`,
  );
}

export const isProfileFile = (reference: string): boolean => /\/|\.(?:ya?ml|json)$/i.test(reference);

/**
 * Loads a profile by NAME, NAME@VERSION or the path of a file. The returned name has the version or is an absolute
 * path, so it does not depend on the current version or the working directory.
 */
export async function loadProfile(
  home: string,
  reference: string,
  resolvePath: (path: string) => string,
): Promise<{ name: string; profile: Profile }> {
  if (isProfileFile(reference))
    return { name: resolvePath(reference), profile: await readProfile(resolvePath(reference)) };
  const [, name = '', versionText] = /^(.*?)(?:@(\d+))?$/s.exec(reference.toLowerCase()) ?? [];
  if (name === DEFAULT_PROFILE) return { name, profile: {} };
  const { current, versions } = requireProfileHistory(home, name);
  const version = Number(versionText ?? current);
  if (version > versions.length) throw new UsageError(`The profile ${name} has versions 0 to ${versions.length}.`);
  return { name: `${name}@${version}`, profile: versions[version - 1]?.profile ?? {} };
}

async function readProfile(path: string): Promise<Profile> {
  const { value, at } = await readYamlFile(path, MAX_FILE_BYTES);
  return parseProfile(value ?? {}, createFieldThrower({ at }));
}
