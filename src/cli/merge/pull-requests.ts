// `merge --pr`: pushes the finished branches, and opens a pull request for each through `gh`.
import * as z from 'zod';
import type { Masker } from '../../core/secrets/masker.ts';
import type { BranchResult } from '../../drivers/merge/contract.ts';
import type { FinishedBranch } from '../../drivers/queue/contract.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { codeOf, UsageError } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { fenced } from '../../util/markdown.ts';
import { clip, oneLine, pluralize } from '../../util/text.ts';
import { findBranch, isAncestor } from '../../workspace/git/branches.ts';
import { nonEmptyLines } from '../../workspace/git/call-step.ts';
import { failureOf, type ProgramResult } from '../../workspace/git/host-git.ts';
import type { MergeSource } from './source.ts';

/** GitHub takes 256 characters in a title, and 65,536 in a body. */
const MAX_TITLE_CHARS = 200;
const MAX_BODY_CHARS = 60_000;
const MAX_TASK_CHARS = 15_000;
/** The exit code of `gh` when nobody is signed in. */
const GH_NEEDS_LOGIN = 4;

const pullRequestsSchema = z.array(
  z.object({ url: z.string(), state: z.string().default('OPEN'), isCrossRepository: z.boolean().optional() }),
);

interface Destination {
  remote: string;
  /** The remote's name for the user's branch. */
  base: string;
  /** With several remotes, `gh` would choose one by its own rules. */
  ghOptions: string[];
}

interface PullRequestContext extends MergeSource, Destination {
  masker: Masker;
  /** What has become of the branches before this one. */
  results: BranchResult[];
}

export async function openPullRequests(
  app: AppContext,
  source: MergeSource,
  onResult: (result: BranchResult) => void,
): Promise<BranchResult[]> {
  app.masker.learn(source.folder, []);
  await app.masker.refresh(source.folder);
  const results: BranchResult[] = [];
  const context = { ...source, ...(await findDestination(source)), masker: app.masker, results };
  for (const finished of source.finished) {
    const result = await publish(finished, context);
    results.push(result);
    onResult(result);
  }
  return results;
}

/** The remote that `git push` would choose, or else the only one. */
async function findDestination({ git, target }: MergeSource): Promise<Destination> {
  const remotes = nonEmptyLines(await git.read('remote'));
  const keys = [`branch.${target}.pushRemote`, 'remote.pushDefault', `branch.${target}.remote`];
  const configured = await Promise.all(keys.map((key) => git.tryRead('config', key)));
  const only = remotes.length === 1 ? remotes[0] : undefined;
  const remote = [...configured, 'origin', only].find((name) => name && remotes.includes(name));
  if (!remote) throw new UsageError('--pr needs a remote to push to. Add one with "git remote add origin URL".');
  const upstream = configured.at(-1) === remote ? await git.tryRead('config', `branch.${target}.merge`) : undefined;
  const url = remotes.length > 1 ? await git.read('remote', 'get-url', '--push', remote) : undefined;
  return {
    remote,
    base: upstream?.replace(/^refs\/heads\//, '') ?? target,
    // A token in the URL must not appear among the arguments of a process.
    ghOptions: url ? ['--repo', url.replace(/^(https?:\/\/)[^/]*@/, '$1')] : [],
  };
}

async function publish(finished: FinishedBranch, context: PullRequestContext): Promise<BranchResult> {
  const { git, remote, results } = context;
  const mask = context.masker.all;
  const found = await findBranch(git, finished.branch);
  const identity = { name: finished.name, branch: finished.branch, ...found };
  const { branch } = identity;
  const leave = (note: string): BranchResult => ({ ...identity, status: 'left', note: mask(note) });

  const remoteBase = `refs/remotes/${remote}/${context.base}`;
  if (found && (await isAncestor(git, found.tip, remoteBase))) return { ...identity, status: 'merged' };
  const existing = await findPullRequest(branch, context);
  if (existing?.state === 'MERGED') return { ...identity, status: 'merged', url: existing.url };
  if (existing?.state === 'CLOSED') return { ...leave('Its pull request was closed. Reopen it.'), url: existing.url };
  if (!found) return leave('There is no such branch in this repository any more.');
  const earlier = [...context.unfinished, ...results].filter(({ name }) => finished.after.includes(name));
  const awaited = earlier.find(({ status }) => status === 'left' || status === 'unfinished');
  if (awaited) return leave(`It comes after ${awaited.name}, which has no pull request.`);
  if (await addsKnownSecret(found.tip, context))
    return leave('One of its commits adds a secret from your environment or env files, so it was not pushed.');

  // The user's hooks run, as for any push of theirs: one may upload large files, or look for secrets.
  const ref = `refs/heads/${branch}`;
  const push = await git.runProgram(['git', 'push', '--quiet', '--no-follow-tags', '--', remote, `${ref}:${ref}`]);
  if (push.code !== 0) return leave(`It could not be pushed to ${remote}: ${failureOf(push)}`);
  if (existing) return { ...identity, status: 'open', url: existing.url };

  const stackedOn = earlier.findLast(({ status }) => status !== 'merged')?.branch;
  const title = oneLine(mask(finished.title), MAX_TITLE_CHARS);
  const options = ['--head', branch, '--base', stackedOn ?? context.base, '--title', title, '--body-file', '-'];
  const created = await runGh(['create', ...options], context, formatBody(finished, mask));
  if (created.code !== 0) return leave(`It is pushed, but gh opened no pull request: ${failureOf(created)}`);
  const unpushed = stackedOn ? 0 : await countUnpushed(found.tip, remoteBase, context);
  const note = unpushed
    ? `It includes ${pluralize(unpushed, 'commit')} of ${context.target} that ${remote} lacks.`
    : undefined;
  return { ...identity, status: 'opened', url: nonEmptyLines(created.stdout).at(-1), note };
}

/** Looks at every commit that the push would add, since a secret that a later one removes is published all the same. */
async function addsKnownSecret(tip: string, { git, remote, masker }: PullRequestContext): Promise<boolean> {
  const patchOptions = ['--patch', '--unified=0', '--no-color', '--no-ext-diff', '--no-textconv', '--format=%B'];
  const log = await git.read('log', ...patchOptions, tip, '--not', 'HEAD', `--remotes=${remote}`, '--');
  const added = log.replace(/^-.*$/gm, '');
  return masker.known(added) !== added;
}

function formatBody({ report, task }: FinishedBranch, mask: (text: string) => string): string {
  const taskBlock = fenced(clip(mask(task), MAX_TASK_CHARS));
  return clip(`## Task\n\n${taskBlock}\n\n## Report\n\n${mask(report)}\n`, MAX_BODY_CHARS);
}

/** An open pull request counts before an older one that is over. If `gh` cannot tell, `gh pr create` refuses a second one. */
async function findPullRequest(
  branch: string,
  context: PullRequestContext,
): Promise<z.infer<typeof pullRequestsSchema>[number] | undefined> {
  const options = ['--head', branch, '--state', 'all', '--json', 'url,state,isCrossRepository'];
  const { stdout } = await runGh(['list', ...options], context);
  const { data = [] } = pullRequestsSchema.safeParse(parseJson(stdout));
  const own = data.filter(({ isCrossRepository }) => !isCrossRepository);
  return own.find(({ state }) => state === 'OPEN') ?? own[0];
}

async function runGh(args: string[], { git, ghOptions }: PullRequestContext, input?: string): Promise<ProgramResult> {
  const env = { GH_PROMPT_DISABLED: '1', GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined };
  const result = await git.runProgram(['gh', 'pr', ...args, ...ghOptions], { input, env }).catch((error) => {
    throw codeOf(error) === 'ENOENT'
      ? new UsageError('--pr needs gh, the GitHub CLI, on the PATH. Install it.')
      : error;
  });
  if (result.code === GH_NEEDS_LOGIN) throw new UsageError('gh is not signed in. Run "gh auth login".');
  return result;
}

/** The user's own commits that the branch was started from, and that the remote's branch does not have. */
async function countUnpushed(tip: string, remoteBase: string, { git }: PullRequestContext): Promise<number> {
  const start = await git.tryRead('merge-base', 'HEAD', tip);
  if (!start || start === tip) return 0;
  return Number((await git.tryRead('rev-list', '--count', `${remoteBase}..${start}`)) ?? 0);
}
