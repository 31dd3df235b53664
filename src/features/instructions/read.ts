// Reads instruction files and what they import. A repository's files come from whoever wrote it, so they cannot bring
// in a secret, nor a file from outside it that the user has not trusted.
import { basename, dirname, resolve } from 'node:path';
import picomatch from 'picomatch';
import { parseMarkdown, readText } from '../../formats/user-files.ts';
import { messageOf } from '../../util/errors.ts';
import { foldersFromRepositoryRoot, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { runWithTimeout } from '../../util/sync-timeout.ts';
import { formatBytes } from '../../util/text.ts';
import { mayHoldSecrets } from '../../workspace/files/secret-files.ts';
import { findFolderFiles, findOuterFiles, type InstructionCandidate, type InstructionSetup } from './find.ts';
import { findMentions, parseGlobs, stripComments } from './markdown.ts';

export const MAX_FILE_CHARS = 32_000;
/** For all imports together. Without it, a list of imports could fill the context window. */
const MAX_IMPORTED_CHARS = 100_000;
const MAX_IMPORT_HOPS = 4;
const MAX_MENTIONS = 200;
const MATCH_TIMEOUT_MS = 1000;

export interface InstructionFile extends Pick<InstructionCandidate, 'path' | 'folder' | 'owner'> {
  /** Absent if the file is not used. */
  text?: string;
  /** The file applies only once a tool touches a path that matches one of these. */
  globs?: string[];
  /** Why it is not used, where that is as its author meant. */
  skipped?: string;
  /** Why it is not used, where the user should be told. */
  problem?: string;
  /** The real path that the user would have to trust. */
  untrustedPath?: string;
}

export interface InstructionAccess {
  root: string;
  /** Whether the run's rules let the model read a real path without asking. */
  mayRead(path: string): boolean;
}

/** An invalid or very slow glob matches nothing. */
export function matchesGlobs(path: string, globs: string[]): boolean {
  return globs.some((glob) => {
    try {
      return runWithTimeout(MATCH_TIMEOUT_MS, () => picomatch.isMatch(path, [glob, `${glob}/**`], { dot: true }));
    } catch {
      return false;
    }
  });
}

/** The user's files, and then those of `folders`. Each is followed by its imports, and none is read twice. */
export async function readInstructions(
  folders: string[],
  setup: InstructionSetup,
  access: InstructionAccess,
): Promise<InstructionFile[]> {
  const files: InstructionFile[] = [];
  const [top = access.root] = foldersFromRepositoryRoot(access.root);
  /** The real paths that have been dealt with, each with the globs that limit it. */
  const seen = new Map<string, string>();
  let importedChars = 0;

  async function add(candidate: InstructionCandidate, hops: number, inherited?: string[]): Promise<boolean> {
    const { path, folder, owner, format } = candidate;
    const leaveOut = (why: Partial<InstructionFile>): false => {
      files.push({ path, folder, owner, ...why });
      return false;
    };
    try {
      const real = realPathOf(path);
      if (seen.get(real) === '' || seen.get(real) === String(inherited)) {
        if (!files.some((file) => file.path === path))
          leaveOut({ skipped: 'It is a link to a file that is listed already.' });
        return true;
      }
      if (isExcluded(candidate, setup)) return leaveOut({ skipped: 'claudeMdExcludes names it.' });
      const refusal = findRefusal(candidate, real, top, setup, access);
      if (refusal) return leaveOut(refusal);

      const written = readText(path).trim();
      const { body, fields } = format === 'rule' ? await parseMarkdown(written, path) : { body: written, fields: {} };
      const text = format === 'agents' || !/\.md$/i.test(path) ? body : stripComments(body);
      const ownGlobs = parseGlobs('paths' in fields ? fields.paths : undefined);
      const globs = ownGlobs.length ? ownGlobs : inherited;
      if (!text) return leaveOut({ skipped: 'It is empty.' });
      const twin = files.find((file) => file.text === text && file.folder === folder && !file.globs);
      if (twin) return !leaveOut({ skipped: `It says the same as ${basename(twin.path)}.` });
      if (hops) importedChars += Math.min(text.length, MAX_FILE_CHARS);
      if (hops && importedChars > MAX_IMPORTED_CHARS)
        return leaveOut({ problem: `${path}: imports may add up to ${formatBytes(MAX_IMPORTED_CHARS)}. Import less.` });

      seen.set(real, String(globs ?? ''));
      files.push({ path, folder, owner, text, globs });
      if (!hops || /\.(?:mdx?|txt)$|\/\w+$/i.test(path)) await addImports(candidate, text, hops + 1, globs);
      return true;
    } catch (error) {
      return leaveOut({ problem: messageOf(error) });
    }
  }

  async function addImports(parent: InstructionCandidate, text: string, hops: number, globs?: string[]): Promise<void> {
    const { folder, owner } = parent;
    for (const mention of findMentions(text).slice(0, MAX_MENTIONS)) {
      const expanded = mention.replace(/^~(?=\/)/, () => setup.user?.home ?? '~');
      // The author of a linked file wrote its imports for where it really is.
      const choices = [realPathOf(parent.path), parent.path].map((each) => resolve(dirname(each), expanded));
      const path = choices.find((each) => statOf(each)?.isFile());
      const report = (fault: string): void => {
        files.push({
          path: path ?? choices[0] ?? '',
          folder,
          owner,
          problem: `${parent.path} imports ${mention}, ${fault}.`,
        });
      };
      if (path && hops <= MAX_IMPORT_HOPS) await add({ path, folder, owner, format: 'claude' }, hops, globs);
      else if (path && !seen.has(realPathOf(path))) report(`but imports may nest only ${MAX_IMPORT_HOPS} deep`);
      else if (!path && /\.md$/i.test(mention)) report('which does not exist');
    }
  }

  const warn = (path: string, problem: string): void => {
    files.push({ path, owner: 'project', problem });
  };
  const candidates = [...findOuterFiles(setup, warn), ...folders.flatMap((each) => findFolderFiles(each, setup, warn))];
  const chosen = new Map<string, string>();
  for (const candidate of candidates) {
    const { path, folder, owner, format } = candidate;
    // A folder such as ~/.claude is the user's, and also that of a folder above the repository.
    if (files.some((file) => file.path === path && file.owner !== owner)) continue;
    const winner = format === 'agents' ? chosen.get(dirname(path)) : undefined;
    if (winner) {
      // A CLAUDE.md that imports the overridden file must not bring it back.
      seen.set(realPathOf(path), '');
      files.push({ path, folder, owner, skipped: `${winner} takes its place.` });
    } else if ((await add(candidate, 0)) && format === 'agents') chosen.set(dirname(path), basename(path));
  }
  return files;
}

function isExcluded({ path, owner, format }: InstructionCandidate, { excludes }: InstructionSetup): boolean {
  if (owner === 'administrator' || format === 'agents') return false;
  const globs = excludes.flatMap(({ glob, isUsers }) => (isUsers || owner === 'project' ? glob : []));
  return matchesGlobs(path, globs);
}

/** `top` is the root of the repository. */
function findRefusal(
  { path, folder, owner }: InstructionCandidate,
  real: string,
  top: string,
  { user, trustedFiles }: InstructionSetup,
  { mayRead }: InstructionAccess,
): Pick<InstructionFile, 'problem' | 'untrustedPath'> | undefined {
  const isMarkdown = /\.md$/i.test(real);
  if (mayHoldSecrets(real, top, user?.home)) return { problem: `${path} may hold secrets.` };
  if (owner !== 'project') return undefined;

  // The sandbox hides these folders for the logins in them, and their Markdown is the user's own instructions.
  const isPersonal = isMarkdown && user && [user.claude, user.codex].some((each) => isInside(realPathOf(each), real));
  if (!isPersonal && !mayRead(real))
    return { problem: `${path} is hidden from this run, or needs approval to be read.` };
  const boundary = folder && isInside(folder, top) ? folder : top;
  if ((isInside(boundary, real) && !isPersonal) || trustedFiles.includes(real)) return undefined;
  return { problem: `${real} is outside the project. To use it, pass --trust once.`, untrustedPath: real };
}
