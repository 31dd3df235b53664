// Asks a reviewer model, with a fresh context, whether the task justifies the changes to the tests and their
// configuration.

import { join } from 'node:path';
import type { Host } from '../../core/host.ts';
import { textOf } from '../../core/model.ts';
import { maskFileText } from '../../core/secrets/settings-files.ts';
import { servicesOf } from '../../core/services.ts';
import type { FileChange } from '../../core/snapshots.ts';
import { clip, formatList } from '../../util/text.ts';
import { formatReadablePatch } from '../../workspace/snapshots/patch.ts';
import type { ConcernReview, ReviewConcern } from '../events.ts';
import { formatReviewRequest, REVIEWER_PROMPT } from '../prompts.ts';
import { readFileExcerpt } from './excerpt.ts';

export interface ReviewerOptions {
  /** The task and every later message of the user. The reviewer must see nothing that the author model said. */
  userMessages: string[];
  command: string;
  concerns: ReviewConcern[];
  /** What the harness observed, one sentence each. */
  facts: string[];
  changes: FileChange[];
  model?: string;
}

/** Deliberately low: code has fewer characters per token than prose, and the reply needs space too. */
const CHARS_PER_TOKEN = 2;
const MAX_REQUEST_CHARS = 300_000;
const MAX_REASON_CHARS = 3000;
const RETRY_DELAYS_MS = [1000, 5000, 20_000];
const MAX_RETRY_AFTER_MS = 60_000;
/** How many untracked files, of those under review, are shown as excerpts. */
const MAX_EXCERPTS = 5;

/** How long a request to that reviewer may be. */
export async function maxReviewChars(host: Host, model?: string): Promise<number> {
  const { window } = await servicesOf(host).catalog.model(model);
  return Math.min(MAX_REQUEST_CHARS, window * CHARS_PER_TOKEN);
}

export const isHiddenFromReviewer = ({ workspace }: Host, { path }: FileChange): boolean =>
  workspace.access(join(workspace.root, path)) === 'hidden';

export const formatChangeForReviewer = ({ workspace }: Host, change: FileChange): string =>
  maskFileText(change.path, formatReadablePatch(change, workspace.snapshots));

export async function askReviewer(
  host: Host,
  options: ReviewerOptions,
): Promise<Pick<ConcernReview, 'verdict' | 'reason'>> {
  const maxChars = await maxReviewChars(host, options.model);
  const task = clip(options.userMessages.join('\n\n'), maxChars / 4);
  const diff = buildReviewDiff(host, options, maxChars - task.length - REVIEWER_PROMPT.length);
  // A verdict on changes that the reviewer has not seen would be worthless.
  if (diff === undefined)
    return { verdict: 'undecided', reason: "The changes are too large for the reviewer's window." };

  const text = servicesOf(host).storage.mask(formatReviewRequest({ ...options, task, diff }));
  for (let attempt = 0; ; attempt++) {
    const reply = await host.ask(
      'review',
      { system: REVIEWER_PROMPT, tools: [], messages: [{ role: 'user', text }] },
      options.model,
    );
    if ('parts' in reply) return parseVerdict(textOf(reply.parts));
    const { failure } = reply;
    const delay = RETRY_DELAYS_MS[attempt];
    if (delay === undefined || (failure.kind !== 'transient' && failure.kind !== 'broken-reply'))
      return { verdict: 'undecided', reason: `The reviewer could not be asked: ${failure.message}` };
    const retryAfterMs = failure.kind === 'transient' ? failure.retryAfterMs || 0 : 0;
    await host.wait(Math.max(delay, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)));
  }
}

/** Only a verdict at the very end of the reply counts, since an earlier one may be quoted from the diff. */
export function parseVerdict(reply: string): Pick<ConcernReview, 'verdict' | 'reason'> {
  const match = /(?:^|[\n.] *)[*_`#> ]*VERDICT[*_]*:[*_` ]*(accept|reject)(?:ed)?[*_`.\s]*$/i.exec(
    reply.slice(-MAX_REQUEST_CHARS),
  );
  const reason = clip((match ? reply.slice(0, -match[0].length) : reply).trim(), MAX_REASON_CHARS);
  if (!match) return { verdict: 'undecided', reason };
  return { verdict: match[1]?.toLowerCase() === 'accept' ? 'accepted' : 'rejected', reason };
}

/**
 * The files under review come first and in full; if they do not fit in `maxChars`, the result is undefined. The other
 * changes follow as far as they fit.
 */
function buildReviewDiff(host: Host, { concerns, changes }: ReviewerOptions, maxChars: number): string | undefined {
  const underReview = new Set(concerns.flatMap(({ paths }) => paths));
  const tracked = new Set(changes.map(({ path }) => path));
  const readable = changes.filter((change) => !isHiddenFromReviewer(host, change));
  const patch = (change: FileChange): string => formatChangeForReviewer(host, change);

  let diff = [
    ...readable.filter(({ path }) => underReview.has(path)).map(patch),
    ...[...underReview]
      .filter((path) => !tracked.has(path))
      .slice(0, MAX_EXCERPTS)
      .map((path) => readFileExcerpt(host.workspace, path)),
  ].join('');
  if (diff.length > maxChars) return undefined;
  const leftOut: string[] = [];
  for (const change of readable.filter(({ path }) => !underReview.has(path))) {
    const text = diff.length < maxChars ? patch(change) : undefined;
    if (text !== undefined && diff.length + text.length <= maxChars) diff += text;
    else leftOut.push(change.path);
  }
  return leftOut.length ? `${diff}[No room for the changes to ${formatList(leftOut, 30)}]\n` : diff;
}
