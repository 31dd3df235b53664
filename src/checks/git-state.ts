// What git would make of a run's files: which it ignores, and which differ from what the run has committed.
import type { Host } from '../core/host.ts';
import { quoted } from '../util/shell.ts';

const GIT_MS = 60_000;

export interface GitState {
  /** Empty without a repository or a commit. */
  head: string;
  ignored: string[];
  /** Empty unless the run has made a commit. */
  uncommitted: string[];
}

/** It compares through an index of its own, so that marks such as assume-unchanged hide nothing. */
const script = (headAtStart: string, index: string): string => `
git() { command git -c core.fsmonitor=false -c core.quotePath=false "$@"; }
paths=$(cat) head=$(git rev-parse -q --verify HEAD)
echo "head $head"
[ -n "$paths" ] || exit 0
git check-ignore --stdin <<<"$paths" | sed 's/^/ignored /'
[ -n "$head" ] && [ "$head" != ${quoted(headAtStart)} ] || exit 0
export GIT_INDEX_FILE=${quoted(index)}
git read-tree HEAD && git update-index --add --remove --replace --info-only --stdin <<<"$paths" &&
  git diff-index --cached --name-only --relative HEAD | sed 's/^/uncommitted /'
rm -f "$GIT_INDEX_FILE"`;

/** Git runs as a command does, in the sandbox, since a repository can name programs. */
export async function gitStateOf(host: Host, paths: readonly string[] = [], headAtStart = ''): Promise<GitState> {
  const input = paths.filter((path) => !/^"|\n/.test(path)).join('\n');
  const command = script(headAtStart, `${host.workspace.tmp}/.check-index`);
  const { streams } = await host.run(command, { timeoutMs: GIT_MS, input, keepAlive: true, isInternal: true });
  const lines = streams?.stdout.split('\n') ?? [];
  const after = (word: string): string[] =>
    lines.flatMap((line) => (line.startsWith(`${word} `) ? line.slice(word.length + 1) : []));
  return { head: after('head')[0] ?? '', ignored: after('ignored'), uncommitted: after('uncommitted') };
}
