// Which project a folder is. Its worktrees are the same project, and so is the checkout once it has been moved.
//
// A commit or a remote's name would not do by itself: any repository can claim those, and read another's memory.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Workspace } from '../core/workspace.ts';
import { namesIn, readText, writeWhole } from '../formats/user-files.ts';
import { isObject, parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { withTrustedPath } from '../workspace/process/project-environment.ts';
import { repositoryOf } from '../workspace/sandbox/mounts.ts';
import { identityOf } from '../workspace/snapshots/ignored.ts';

const CARD = '.project.json';
const GIT_MS = 10_000;

/** `identity` stays with a folder when it is renamed. `commit` is the repository's first, and `head` the last one seen. */
type Card = { id: string; path: string; identity: string; commit?: string; head?: string };

/** The name of the project's folder in `projects`. With `mayCreate`, which needs the store's lock, there always is one. */
export function projectId(
  projects: string,
  folder: string,
  env: Workspace['env'],
  mayCreate: boolean,
): string | undefined {
  const ids = namesIn(projects).filter((id) => statOf(join(projects, id, CARD)));
  if (!ids.length && !mayCreate) return undefined;
  const found = repositoryOf(folder);
  // A repository of dotfiles does not make one project of everything in the home folder.
  const repository = found && dirname(found) !== env.HOME ? found : undefined;
  const path = repository?.replace(/\/\.git$/, '') ?? folder;
  const identity = identityOf(path);
  const git = (...args: string[]): string | undefined => {
    const { status, stdout } = spawnSync('git', ['--git-dir', repository ?? '', ...args], {
      // A partial clone would fetch a missing commit, with whatever program its settings name.
      env: { ...withTrustedPath(env), GIT_ALLOW_PROTOCOL: '' },
      timeout: GIT_MS,
      encoding: 'utf8',
    });
    return repository && status === 0 ? stdout.trim() : undefined;
  };
  const has = (commit = ''): boolean => /^[\da-f]+$/.test(commit) && git('cat-file', '-e', commit) !== undefined;

  const cards = ids.map((id) => {
    const card = parseJson(readText(join(projects, id, CARD)));
    return { ...(isObject(card) && card), id } as Card;
  });
  // Without a time of birth, the number of a deleted folder could be taken for it.
  const card =
    cards.find((each) => each.identity === identity && (each.path === path || !identity.endsWith(' 0'))) ??
    // Restored from a backup, a folder without history has only its place to be known by.
    cards.find((each) => each.path === path && (!each.commit || has(each.commit))) ??
    // Another clone of the same template has the first commit too, so from a new place it takes the last.
    cards.find((each) => !statOf(join(each.path, '.git')) && has(each.head));
  if (!card && !mayCreate) return undefined;

  const id =
    card?.id ??
    `${basename(path)
      .replace(/[^\w-]/g, '')
      .slice(0, 30)}-${randomBytes(4).toString('hex')}`;
  const head = mayCreate ? git('rev-parse', '--verify', 'HEAD') : card?.head;
  if (card?.path === path && card.identity === identity && card.head === head) return id;
  const commit = card?.commit ?? git('rev-list', '--max-parents=0', 'HEAD')?.split('\n').at(-1);
  writeWhole(join(projects, id, CARD), JSON.stringify({ path, identity, commit, head }));
  return id;
}
