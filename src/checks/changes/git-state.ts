// Asks git which of a run's files it ignores, and which differ from what the run has committed.
import type { Host } from '../../core/host.ts';
import { shellQuote } from '../../util/shell.ts';

const GIT_TIMEOUT_MS = 60_000;

export interface RunGitState {
  /** The commit at HEAD. Empty if there is no repository or no commit. */
  head: string;
  ignored: string[];
  /** The paths that differ from HEAD. Empty unless the run has made a commit. */
  uncommitted: string[];
}

/** The script compares through a temporary index, so that flags such as assume-unchanged cannot hide a change. */
const gitStateScript = (headAtStart: string, index: string): string => `
git() { command git -c core.fsmonitor=false -c core.quotePath=false "$@"; }
paths=$(cat) head=$(git rev-parse -q --verify HEAD)
echo "head $head"
[ -n "$paths" ] || exit 0
git check-ignore --stdin <<<"$paths" | sed 's/^/ignored /'
[ -n "$head" ] && [ "$head" != ${shellQuote(headAtStart)} ] || exit 0
export GIT_INDEX_FILE=${shellQuote(index)}
git read-tree HEAD && git update-index --add --remove --replace --info-only --stdin <<<"$paths" &&
  git diff-index --cached --name-only --relative HEAD | sed 's/^/uncommitted /'
rm -f "$GIT_INDEX_FILE"`;

/** Git runs in the sandbox like any other command, since a repository's configuration can make it start programs. */
export async function readGitState(host: Host, paths: readonly string[] = [], headAtStart = ''): Promise<RunGitState> {
  const input = paths.filter((path) => !/^"|\n/.test(path)).join('\n');
  const command = gitStateScript(headAtStart, `${host.workspace.tmp}/.check-index`);
  const { streams } = await host.run(command, { timeoutMs: GIT_TIMEOUT_MS, input, keepAlive: true, isInternal: true });
  const lines = streams?.stdout.split('\n') ?? [];
  const valuesOf = (key: string): string[] =>
    lines.flatMap((line) => (line.startsWith(`${key} `) ? line.slice(key.length + 1) : []));
  return { head: valuesOf('head')[0] ?? '', ignored: valuesOf('ignored'), uncommitted: valuesOf('uncommitted') };
}
