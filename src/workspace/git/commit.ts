// The final commit of a run in a worktree. It runs in the sandbox, since git runs programs that a nested repository
// names.
import { dirname, join } from 'node:path';
import type { Host } from '../../core/host.ts';
import { diffTrees, findBaseline, isFolder } from '../../core/snapshots.ts';
import { describeEnd, succeeded, type Workspace } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { withStdinAndEnv } from '../../util/shell.ts';
import { formatList, lastLine } from '../../util/text.ts';
import { trustedPathScript } from '../process/project-environment.ts';
import { encodePaths, gitStepCommand, gitStepEnv } from './call-step.ts';

const MAX_OUTPUT_BYTES = 100_000;

/** What the user should know of a commit. Each is a list of paths. */
export interface CommitNotes {
  /** Committed, although an ignore rule that was not there at the start matches them. */
  unignored: string[];
  /** Not committed, although the model added them to git: they are copies of the user's ignored files. */
  dropped: string[];
  /** Submodules whose changes are committed, on a branch of the same name in the user's submodule. */
  submodule: string[];
  /** Submodules whose changes are only in the worktree. */
  unsaved: string[];
}

/**
 * Commits the run's work to `branch`, and throws git's reason on failure. `ref` names the stored output of the command.
 * It has no time limit, since git's filters and large files can take any time.
 */
export async function commitToBranch(
  { workspace, outputs }: Host,
  branch: string,
  subject: string,
  ref: string,
): Promise<CommitNotes> {
  const written = encodePaths(await listWrittenFiles(workspace));
  const command = withStdinAndEnv(gitStepCommand('commit_to_branch', [branch, subject]), written, {
    ...gitStepEnv(workspace.root, workspace),
    LEFT_ALONE: '',
  });
  const started = await workspace.start(trustedPathScript(workspace) + command, { ref, ignoresTimeLimit: true });
  const { end } = await started.ended;
  const output = outputs.excerpt(ref, { limit: MAX_OUTPUT_BYTES });
  if (!succeeded(end)) {
    const reason = end.how === 'exited' ? lastLine(output, 200) : '';
    throw new Error(reason || `git ${describeEnd(end)}`);
  }
  return parseCommitNotes(output);
}

export function parseCommitNotes(output: string): CommitNotes {
  const pathsOf = (word: keyof CommitNotes): string[] =>
    output.split('\n').flatMap((line) => (line.startsWith(`${word} `) ? line.slice(word.length + 1) : []));
  return {
    unignored: pathsOf('unignored'),
    dropped: pathsOf('dropped'),
    submodule: pathsOf('submodule'),
    unsaved: pathsOf('unsaved'),
  };
}

/** A sentence for each kind of note. `folder` is the worktree. */
export function describeCommitNotes(
  { unignored, dropped, submodule, unsaved }: CommitNotes,
  branch: string,
  folder: string,
): string[] {
  const all: [string[], string][] = [
    [unignored, 'Committed although git would ignore them, since the run wrote them and the check saw them'],
    [dropped, 'Not committed although the model added them, since they are copies of your ignored files'],
    [submodule, `The changes to these submodules are on a branch ${branch} in each, to be pushed with the rest`],
    [unsaved, `The changes to these submodules are on no branch of yours, and only in ${folder}`],
  ];
  return all.flatMap(([paths, text]) => (paths.length ? `${text}: ${formatList(paths, 8)}` : []));
}

/**
 * The files that the run has added or changed, outside nested repositories. They come from the snapshots, which use the
 * ignore rules of the run's start, so a rule that the run added hides nothing.
 */
export async function listWrittenFiles({ root, snapshots }: Workspace): Promise<string[]> {
  const baseline = findBaseline(snapshots);
  if (!baseline) return [];
  const now = await snapshots.scan();
  const isInRepository = (folder: string): boolean =>
    folder !== '.' && (Boolean(statOf(join(root, folder, '.git'))) || isInRepository(dirname(folder)));
  return diffTrees(snapshots.treeAt(baseline.number), now).flatMap(({ path, after }) =>
    after && !isFolder(after) && !isInRepository(dirname(path)) ? path : [],
  );
}
