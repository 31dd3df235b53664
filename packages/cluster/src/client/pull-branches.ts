// Pulling the branches of a queue's tasks into the user's repository.
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { formatList, pluralize } from '../../../../src/util/text.ts';
import { git } from './git.ts';

/** `copy` is the replica of the queue's repository. Returns notes for the user. */
export async function pullTaskBranches(app: AppContext, copy: string, id: string): Promise<string[]> {
  const branches = `refs/heads/longrein/${id}/`;
  const fetched = `refs/longrein/${id}/fetched/`;
  // Records where the last pull left each branch, so that the user's own commits on it are noticed.
  const pulled = `refs/longrein/${id}/pulled/`;
  const inRepository = (...args: string[]): Promise<string> => git(app, app.folder, ...args);

  /** By name: the commit, and where the branch is checked out. */
  async function readRefs(prefix: string): Promise<Map<string, { commit: string; checkout: string }>> {
    const lines = await inRepository('for-each-ref', '--format=%(refname) %(objectname) %(worktreepath)', prefix);
    const refs = [...lines.matchAll(/^(\S+) (\w+) ?(.*)$/gm)];
    return new Map(
      refs.map(([, ref = '', commit = '', checkout = '']) => [ref.slice(prefix.length), { commit, checkout }]),
    );
  }

  const options = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  await inRepository('fetch', ...options, copy, `+${branches}*:${fetched}*`);
  const [theirs, ours, lastPulled] = await Promise.all([readRefs(fetched), readRefs(branches), readRefs(pulled)]);
  const refused: string[] = [];
  for (const [name, { commit }] of theirs) {
    // The user may have merged and deleted a branch that has not changed since.
    if (commit === lastPulled.get(name)?.commit) continue;
    const tip = ours.get(name);
    if (tip && tip.commit !== commit && (tip.checkout || tip.commit !== lastPulled.get(name)?.commit))
      refused.push(name);
    else {
      await inRepository('update-ref', branches + name, commit, tip?.commit ?? '');
      await inRepository('update-ref', pulled + name, commit);
    }
  }
  const home = `Home from the cluster: ${pluralize(theirs.size - refused.length, 'branch', 'branches')}.`;
  if (!refused.length) return [home];
  const why = `These have your own commits or are checked out, and so lack the latest work: ${formatList(refused, 8)}.`;
  return [home, `${why} Rename them, or switch away, and run: longrein cluster pull ${id}`];
}
