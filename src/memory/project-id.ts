// Decides which project a directory belongs to. A repository's worktrees are one project, which survives being moved.
//
// A commit or a remote's URL is not enough to identify a project: any repository can claim those, and would then read
// another project's memory.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Workspace } from '../core/workspace.ts';
import { listNames, readText, writeFileAtomic } from '../formats/user-files.ts';
import { isObject, parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { withTrustedPath } from '../workspace/process/project-environment.ts';
import { findGitCommonDir } from '../workspace/sandbox/mounts.ts';
import { fileIdentity } from '../workspace/snapshots/classify-paths.ts';

const RECORD_FILE = '.project.json';
const GIT_TIMEOUT_MS = 10_000;

/** What is stored to recognise a project again. */
interface ProjectRecord {
  id: string;
  path: string;
  /** The directory's inode and birth time, which survive a rename. */
  identity: string;
  /** The repository's first commit. */
  commit?: string;
  /** The last HEAD that was seen. */
  head?: string;
}

function newProjectId(path: string): string {
  const name = basename(path).replace(/[^\w-]/g, '');
  return `${name.slice(0, 30)}-${randomBytes(4).toString('hex')}`;
}

/**
 * Returns the name of the project's directory in `projects`, and brings its record up to date. With `mayCreate`, an
 * unknown project gets a new id; the caller must then hold the store's lock.
 */
export function resolveProjectId(
  projects: string,
  folder: string,
  env: Workspace['env'],
  mayCreate: boolean,
): string | undefined {
  const ids = listNames(projects).filter((id) => statOf(join(projects, id, RECORD_FILE)));
  if (!ids.length && !mayCreate) return undefined;
  const found = findGitCommonDir(folder);
  // A dotfiles repository must not turn everything in the home directory into one project.
  const repository = found && dirname(found) !== env.HOME ? found : undefined;
  const path = repository?.replace(/\/\.git$/, '') ?? folder;
  const identity = fileIdentity(path);
  const git = (...args: string[]): string | undefined => {
    const { status, stdout } = spawnSync('git', ['--git-dir', repository ?? '', ...args], {
      // A partial clone would fetch a missing commit, with whatever program its config names. So no protocol is
      // allowed.
      env: { ...withTrustedPath(env), GIT_ALLOW_PROTOCOL: '' },
      timeout: GIT_TIMEOUT_MS,
      encoding: 'utf8',
    });
    return repository && status === 0 ? stdout.trim() : undefined;
  };
  const hasCommit = (commit = ''): boolean => /^[\da-f]+$/.test(commit) && git('cat-file', '-e', commit) !== undefined;

  const records = ids.map((id) => {
    const record = parseJson(readText(join(projects, id, RECORD_FILE)));
    return (isObject(record) ? { ...record, id } : { id }) as ProjectRecord;
  });
  const record =
    // The same directory. Without a birth time the inode may be that of a deleted one, so the path must match too.
    records.find((each) => each.identity === identity && (each.path === path || !identity.endsWith(' 0'))) ??
    // The same path, as after a restore from a backup. A repository must also have the same first commit.
    records.find((each) => each.path === path && (!each.commit || hasCommit(each.commit))) ??
    // A repository that has left its old path. Other clones of a template share the first commit, so the last HEAD
    // decides.
    records.find((each) => !statOf(join(each.path, '.git')) && hasCommit(each.head));
  if (!record && !mayCreate) return undefined;

  const id = record?.id ?? newProjectId(path);
  const head = mayCreate ? git('rev-parse', '--verify', 'HEAD') : record?.head;
  if (record?.path === path && record.identity === identity && record.head === head) return id;
  const commit = record?.commit ?? git('rev-list', '--max-parents=0', 'HEAD')?.split('\n').at(-1);
  writeFileAtomic(join(projects, id, RECORD_FILE), JSON.stringify({ path, identity, commit, head }));
  return id;
}
