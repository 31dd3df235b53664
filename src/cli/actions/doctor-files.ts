// The list of set-up files that `doctor` prints: each one that was found, and whether a run here uses it.
import { relative } from 'node:path';
import { parseRules } from '../../core/rules.ts';
import type { SetupFile } from '../../core/setup-file.ts';
import type { UserContext } from '../../core/user-context.ts';
import type { Extensions } from '../../extensions/installed.ts';
import { findUnusedFiles } from '../../extensions/unused-files.ts';
import { type InstructionFile, MAX_FILE_CHARS, readInstructions } from '../../features/instructions/read.ts';
import type { LoadedSettings } from '../../settings/trust.ts';
import { foldersFromRepositoryRoot, isInside } from '../../util/paths.ts';
import { formatBytes } from '../../util/text.ts';
import { createRestrictedPathMatcher } from '../../workspace/files/path-rules.ts';

/** A path in the repository is given from the workspace. */
export async function listSetupFiles(
  app: UserContext,
  extensions: Extensions,
  { settings, files }: LoadedSettings,
): Promise<SetupFile[]> {
  const { folder: root, env } = app;
  const folders = foldersFromRepositoryRoot(root);
  const rules = parseRules([...(settings.deny ?? []), ...(settings.ask ?? [])]);
  const patterns = rules.flatMap(({ kind, pattern }) => (kind === 'read' ? pattern : []));
  const isRestricted = createRestrictedPathMatcher({ root, env }, patterns);
  const access = { root, mayRead: (path: string) => !isRestricted(path) };
  const instructions = await readInstructions(folders, extensions.instructions, access);
  const servers = extensions.servers.map(({ name }) => name);
  const all = [
    ...files,
    ...instructions.map(describeInstructions),
    ...extensions.files,
    ...(await findUnusedFiles(app, servers)),
  ];
  return all.map((file) =>
    isInside(folders[0] ?? root, file.path) ? { ...file, path: relative(root, file.path) } : file,
  );
}

function describeInstructions({ path, text, globs, skipped, problem }: InstructionFile): SetupFile {
  if (!text) return { path, use: 'not used', detail: skipped ?? problem };
  if (text.length > MAX_FILE_CHARS)
    return { path, use: 'partly used', detail: `The model is given its first ${formatBytes(MAX_FILE_CHARS)}.` };
  return { path, use: 'used', detail: globs && `It applies once a tool touches ${globs.join(', ')}.` };
}
