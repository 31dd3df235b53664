// Has a whole diff reviewed: in one request if it fits the reviewer's window, and otherwise part by part.

import { formatProof } from '../../../checks/events.ts';
import { formatChangeForReviewer, isHiddenFromReviewer, maxReviewChars } from '../../../checks/judge/review.ts';
import type { Halt } from '../../../core/feature.ts';
import { servicesOf } from '../../../core/services.ts';
import { changeKindOf, type FileChange } from '../../../core/snapshots.ts';
import { clip } from '../../../util/text.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import { formatTestCounts } from '../verify/report.ts';
import { askForVerdict, TOO_LARGE } from './ask.ts';
import * as prompts from './prompts.ts';
import { splitPatches } from './split-patches.ts';
import { type DiffReview, type DiffVerdict, partReviewed, type ReviewsContext } from './state.ts';

const MIN_REQUEST_CHARS = 2000;
const MAX_FINDINGS_CHARS = 12_000;

type ReviewResult = Omit<DiffReview, 'key'> | Halt;

export async function reviewDiff(changes: FileChange[], context: ReviewsContext): Promise<ReviewResult> {
  const { host, settings } = context;
  const { snapshots } = host.workspace;
  const shown = changes.filter((change) => !isHiddenFromReviewer(host, change));
  snapshots.prefetch(shown.flatMap(({ before, after }) => [before, after]));
  // Secrets are masked before the patches are split, since half of one would not be recognised.
  const { mask } = servicesOf(host).storage;
  const patches = shown.map((change) => prompts.quoteVerdicts(mask(formatChangeForReviewer(host, change))));
  const files = changes.map((change) =>
    prompts.describeFile(change.path, changeKindOf(change), isHiddenFromReviewer(host, change)),
  );

  // How many characters fit a window is an estimate, so a request that overflows is made again at half the size.
  for (let size = await maxReviewChars(host, settings.reviewModel); size >= MIN_REQUEST_CHARS; size /= 2) {
    const result = await reviewInParts(patches, files, Math.floor(size), context);
    if (result !== TOO_LARGE) return result;
  }
  return { verdict: 'undecided', reason: prompts.WINDOW_TOO_SMALL, parts: 0 };
}

/** The last part's reviewer has the notes on the others, and so can tell whether anything is missing from the whole. */
async function reviewInParts(
  patches: string[],
  files: string[],
  maxChars: number,
  context: ReviewsContext,
): Promise<ReviewResult | typeof TOO_LARGE> {
  const { own, run, host } = context;
  const briefing = {
    task: fitTogether([run.terms?.brief ?? run.task, ...own.userMessages], maxChars / 3).join('\n\n'),
    facts: clip(listFacts(context).join('\n'), maxChars / 10),
    files: clip(files.join('\n'), maxChars / 10),
  };
  const maxNotesChars = maxChars / 10;
  const parts = splitPatches(patches, Math.floor(maxChars - maxNotesChars - Object.values(briefing).join('').length));

  const verdicts: DiffVerdict[] = [];
  for (const [index, diff] of parts.entries()) {
    const notes = fitTogether(
      verdicts.map(({ reason }) => reason),
      maxNotesChars,
    );
    const request = prompts.formatRequest({ ...briefing, diff, notes, number: index + 1, count: parts.length });
    const key = digestOf(request);
    const result = own.parts[key] ?? (await askForVerdict(request, context));
    if (result === TOO_LARGE || 'kind' in result) return result;
    if (result.verdict === 'undecided') return combine([...verdicts, result], parts.length);
    if (!own.parts[key] && parts.length > 1) await host.record(partReviewed({ ...result, key }));
    verdicts.push(result);
  }
  return combine(verdicts, parts.length);
}

/** A rejection of any part rejects the whole. Otherwise the last verdict stands. */
function combine(verdicts: DiffVerdict[], parts: number): ReviewResult {
  const findings = verdicts.flatMap(({ verdict, reason }) => (verdict === 'rejected' ? reason : []));
  if (findings.length)
    return { verdict: 'rejected', reason: fitTogether(findings, MAX_FINDINGS_CHARS).join('\n\n'), parts };
  return { verdict: 'undecided', reason: '', ...verdicts.at(-1), parts };
}

/** Shortens the longest of the texts, so that together they have about `maxChars`. */
function fitTogether(texts: string[], maxChars: number): string[] {
  let left = maxChars;
  for (const [index, length] of texts
    .map((text) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    const share = Math.floor(left / (texts.length - index));
    if (length > share) return texts.map((text) => clip(text, share));
    left -= length;
  }
  return texts;
}

function listFacts({ own: { check, judgement, last }, run }: ReviewsContext): string[] {
  const checkFacts =
    check && judgement && run.settings.verify
      ? [prompts.checkPassed(check.command), formatTestCounts(check), formatProof(judgement.proof), ...judgement.notes]
      : [prompts.NO_CHECK];
  return [...checkFacts, ...(last?.verdict === 'rejected' ? [prompts.earlierFindings(last.reason)] : [])];
}
