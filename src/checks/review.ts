// Asking a reviewer, with a fresh context, whether changes to what judges the work are what the task asked for.

import { join } from 'node:path';
import type { Host } from '../core/host.ts';
import { textOf } from '../core/model.ts';
import { maskFileText } from '../core/secrets/settings-files.ts';
import { servicesOf } from '../core/services.ts';
import type { FileChange } from '../core/snapshots.ts';
import { clip, listed } from '../util/text.ts';
import { patchOf } from '../workspace/snapshots/patch.ts';
import type { Concern, Review } from './events.ts';
import { excerptOfFile } from './excerpt.ts';
import { REVIEWER, reviewRequest } from './prompts.ts';

export interface ReviewOptions {
  /** The task, and all that the user has said since. Nothing that the author has said belongs here. */
  userMessages: string[];
  command: string;
  concerns: Concern[];
  facts: string[];
  changes: FileChange[];
  model?: string;
}

/** Code has fewer characters to a token than prose, and the reply needs room too. */
const CHARACTERS_PER_TOKEN = 2;
const MAX_REQUEST_CHARACTERS = 300_000;
const MAX_REASON_CHARACTERS = 3000;
const RETRY_DELAYS_MS = [1000, 5000, 20_000];

export async function askReviewer(host: Host, options: ReviewOptions): Promise<Pick<Review, 'verdict' | 'reason'>> {
  const room = Math.min(
    MAX_REQUEST_CHARACTERS,
    (await servicesOf(host).catalog.model(options.model)).window * CHARACTERS_PER_TOKEN,
  );
  const task = clip(options.userMessages.join('\n\n'), room / 4);
  const diff = diffFor(host, options, room - task.length - REVIEWER.length);
  // A verdict on changes that it has not seen would be worth nothing.
  if (diff === undefined)
    return { verdict: 'undecided', reason: "The changes are too large for the reviewer's window." };

  const text = servicesOf(host).storage.mask(reviewRequest({ ...options, task, diff }));
  for (let tries = 0; ; tries++) {
    const reply = await host.ask(
      'review',
      { system: REVIEWER, tools: [], messages: [{ role: 'user', text }] },
      options.model,
    );
    if ('parts' in reply) return verdictIn(textOf(reply.parts));
    const { failure } = reply;
    const delay = RETRY_DELAYS_MS[tries];
    if (delay === undefined || (failure.kind !== 'transient' && failure.kind !== 'broken-reply'))
      return { verdict: 'undecided', reason: `The reviewer could not be asked: ${failure.message}` };
    await host.wait(Math.max(delay, Math.min((failure.kind === 'transient' && failure.retryAfterMs) || 0, 60_000)));
  }
}

/** Only the last line counts: an earlier one may quote the diff. */
export function verdictIn(reply: string): Pick<Review, 'verdict' | 'reason'> {
  const match = /(?:^|[\n.] *)[*_`#> ]*VERDICT[*_]*:[*_` ]*(accept|reject)(?:ed)?[*_`.\s]*$/i.exec(
    reply.slice(-MAX_REQUEST_CHARACTERS),
  );
  const reason = clip((match ? reply.slice(0, -match[0].length) : reply).trim(), MAX_REASON_CHARACTERS);
  if (!match) return { verdict: 'undecided', reason };
  return { verdict: match[1]?.toLowerCase() === 'accept' ? 'accepted' : 'rejected', reason };
}

/** The files in question come first and whole, or there is no diff. The others follow as far as there is room. */
function diffFor(host: Host, { concerns, changes }: ReviewOptions, room: number): string | undefined {
  const { root, access, snapshots } = host.workspace;
  const inQuestion = new Set(concerns.flatMap(({ paths }) => paths));
  const followed = new Set(changes.map(({ path }) => path));
  const readable = changes.filter(({ path }) => access(join(root, path)) !== 'hidden');
  const patch = (change: FileChange): string => maskFileText(change.path, patchOf(change, snapshots).toString());

  let diff = [
    ...readable.filter(({ path }) => inQuestion.has(path)).map(patch),
    ...[...inQuestion]
      .filter((path) => !followed.has(path))
      .slice(0, 5)
      .map((path) => excerptOfFile(host.workspace, path)),
  ].join('');
  if (diff.length > room) return undefined;
  const leftOut: string[] = [];
  for (const change of readable.filter(({ path }) => !inQuestion.has(path))) {
    const text = diff.length < room ? patch(change) : undefined;
    if (text !== undefined && diff.length + text.length <= room) diff += text;
    else leftOut.push(change.path);
  }
  return leftOut.length ? `${diff}[No room for the changes to ${listed(leftOut, 30)}]\n` : diff;
}
