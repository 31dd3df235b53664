// Finds the instruction files that Codex and Claude Code would read: the user's own, and those of a project's folders.
import { join } from 'node:path';
import { findMarkdownFiles } from '../../formats/markdown-files.ts';
import { listNames } from '../../formats/user-files.ts';

/** What is known of the user's set-up when a run is opened. */
export interface InstructionSetup {
  /** The folders with the files for all projects. An eval's trial gets none. */
  user?: { home: string; managed: string; claude: string; codex: string; longrein: string };
  /** The folders above the repository whose CLAUDE.md applies too. */
  outerFolders: string[];
  /** Further names for AGENTS.md. */
  fallbackNames: string[];
  /** Globs of absolute paths to leave out. Only the user's own globs apply to the user's files. */
  excludes: { glob: string; isUsers: boolean }[];
  /** The real paths outside the repository that its files may import, or link to. */
  trustedFiles: string[];
}

export const NO_INSTRUCTION_SETUP: InstructionSetup = {
  outerFolders: [],
  fallbackNames: [],
  excludes: [],
  trustedFiles: [],
};

export interface InstructionCandidate {
  path: string;
  /** The folder whose files the instructions are for. Absent if they are for every project. */
  folder?: string;
  owner: 'administrator' | 'user' | 'project';
  /** Of a folder's `agents` files only the first that has text is used. A `rule` may have front matter. */
  format: 'agents' | 'claude' | 'rule';
}

type Place = Pick<InstructionCandidate, 'folder' | 'owner'>;
type Warn = (path: string, text: string) => void;

const AGENTS_NAMES = ['agents.override.md', 'agents.md'];

/** Letter case is ignored. */
function findNamed(
  folder: string,
  names: string[],
  format: InstructionCandidate['format'],
  place: Place,
): InstructionCandidate[] {
  const entries = listNames(folder);
  return names
    .flatMap((name) => entries.filter((entry) => entry.toLowerCase() === name.toLowerCase()))
    .map((entry) => ({ path: join(folder, entry), format, ...place }));
}

/** The files in a folder such as `.claude`. */
function findInClaudeFolder(folder: string, place: Place, warn: Warn): InstructionCandidate[] {
  const rules = join(folder, 'rules');
  return [
    ...findNamed(folder, ['claude.md'], 'claude', place),
    ...findMarkdownFiles(rules, (text) => warn(rules, text)).map((path) => ({
      path,
      format: 'rule' as const,
      ...place,
    })),
  ];
}

function findClaudeFiles(folder: string, warn: Warn): InstructionCandidate[] {
  const place: Place = { folder, owner: 'project' };
  return [
    ...findNamed(folder, ['claude.md'], 'claude', place),
    ...findInClaudeFolder(join(folder, '.claude'), place, warn),
    ...findNamed(folder, ['claude.local.md'], 'claude', place),
  ];
}

/** The files that stand before the repository's own, the most general first. */
export function findOuterFiles({ user, outerFolders }: InstructionSetup, warn: Warn): InstructionCandidate[] {
  if (!user) return [];
  return [
    ...findInClaudeFolder(user.managed, { owner: 'administrator' }, warn),
    ...findNamed(user.codex, AGENTS_NAMES, 'agents', { owner: 'user' }),
    ...findInClaudeFolder(user.claude, { owner: 'user' }, warn),
    ...findNamed(user.longrein, AGENTS_NAMES, 'agents', { owner: 'user' }),
    ...outerFolders.flatMap((folder) => findClaudeFiles(folder, warn)),
  ];
}

export const findFolderFiles = (folder: string, setup: InstructionSetup, warn: Warn): InstructionCandidate[] => [
  ...findNamed(folder, [...AGENTS_NAMES, ...setup.fallbackNames], 'agents', { folder, owner: 'project' }),
  ...findClaudeFiles(folder, warn),
];

/** The paths at which a new file would add to a folder's instructions. */
export const usualPathsIn = (folder: string): string[] =>
  ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md', 'CLAUDE.local.md', '.claude/CLAUDE.md', '.claude/rules'].map(
    (name) => join(folder, name),
  );
