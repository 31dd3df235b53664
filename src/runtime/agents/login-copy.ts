// Keeps a private copy of an agent's login file in step with the user's.
//
// A provider may accept a refresh token only once, so new tokens have to reach the user's file, and from there other runs.
// Nothing else may: some agents run commands that their login file names.
import { closeSync, constants, fstatSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { writeFileAtomic } from '../../formats/user-files.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../util/json.ts';
import { realPathOf } from '../../util/paths.ts';
import { removeFolder } from '../../workspace/files/folders.ts';

const MAX_LOGIN_BYTES = 20e6;
const TOKEN_FIELD = /token|^access$|refresh|expir/i;

export interface LoginCopy {
  userFile: string;
  copy: string;
  /** The last state in which the two agreed. It lies where the agent cannot write, and outlasts a crash. */
  agreedFile: string;
  /** Whether the agent gets that top-level field. */
  isShown(field: string): boolean;
}

/** The agent controls the copy, and could put a link to another file, or a pipe, in its place. */
function readLogin(path: string): JsonObject | undefined {
  try {
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(descriptor);
      const value =
        stats.isFile() && stats.size <= MAX_LOGIN_BYTES ? parseJson(readFileSync(descriptor, 'utf8')) : null;
      return isObject(value) ? value : undefined;
    } finally {
      closeSync(descriptor);
    }
  } catch {
    return undefined;
  }
}

/** `user`, with each token that has changed from `agreed` to `copy` and that the user's side has left as it was. */
function withNewTokens(user: JsonObject, agreed: Json | undefined, copy: Json | undefined): JsonObject {
  if (!isObject(agreed) || !isObject(copy)) return user;
  const entries = Object.entries(user).map(([field, value]) => {
    if (isObject(value)) return [field, withNewTokens(value, agreed[field], copy[field])];
    const next = copy[field];
    const isToken = TOKEN_FIELD.test(field) && typeof next === typeof value && typeof next !== 'object' && next;
    return [field, isToken && value === agreed[field] ? next : value];
  });
  return Object.fromEntries(entries);
}

const isSame = (a: Json | undefined, b: Json | undefined): boolean => JSON.stringify(a) === JSON.stringify(b);

export function syncLogin({ userFile, copy, agreedFile, isShown }: LoginCopy): void {
  const user = readLogin(realPathOf(userFile));
  if (!user || realPathOf(dirname(copy)) !== dirname(copy)) return;
  const agreed = readLogin(agreedFile);
  const merged = withNewTokens(user, agreed, readLogin(copy));
  if (!isSame(merged, user)) writeFileAtomic(realPathOf(userFile), JSON.stringify(merged, null, 2));
  const shown = Object.fromEntries(Object.entries(merged).filter(([field]) => isShown(field)));
  if (isSame(shown, agreed)) return;
  // The flag `wx` and a rename follow no link that the agent may have left.
  rmSync(`${copy}.new`, { force: true });
  writeFileSync(`${copy}.new`, JSON.stringify(shown), { mode: 0o600, flag: 'wx' });
  renameSync(`${copy}.new`, copy);
  writeFileAtomic(agreedFile, JSON.stringify(shown));
}

/** Hands the last tokens back, and leaves none in the run's folder. */
export function removeLoginCopy(login: LoginCopy): void {
  syncLogin(login);
  if (realPathOf(dirname(login.copy)) === dirname(login.copy)) removeFolder(login.copy);
  rmSync(login.agreedFile, { force: true });
}
