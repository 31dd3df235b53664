// Reads from a live run which of a provider's capabilities it has proved.
import type { RunEvent } from '../../core/events.ts';
import { callsOf } from '../../core/model.ts';
import type { ProviderModel } from '../../models/open-model.ts';
import { formatDollars, formatNumber, oneLine } from '../../util/text.ts';
import { IMAGE_COLOUR, type LiveRun, type LiveTurn } from './live-run.ts';

/** `warn`: runs work without it. `skip`: it could not be tried. */
type Result = [status: 'ok' | 'warn' | 'fail' | 'skip', text: string];

export interface LiveFinding {
  status: Result[0];
  subject: string;
  text: string;
}

type Reply = RunEvent & { type: 'model.replied' };

const NOT_REACHED: Result = ['skip', 'An earlier task failed.'];

const repliesIn = (...turns: (LiveTurn | undefined)[]): Reply[] =>
  turns.flatMap((turn) => turn?.events ?? []).filter((event) => event.type === 'model.replied');

const quoteAnswer = ({ report }: LiveTurn): string => `It answered "${oneLine(report.answer ?? '', 80)}".`;

export function findingsOf(run: LiveRun, model: ProviderModel): LiveFinding[] {
  const replies = repliesIn(run.reading, run.image, run.compacted);
  const ifAnswered = (check: () => Result): Result => (replies.length ? check() : NOT_REACHED);
  const { changes, hasEstimatedUsage, hasOmittedReasoning } = model.observations?.() ?? {};
  const results: Record<string, Result> = {
    'tool call': checkToolCall(run),
    'parallel calls': ifAnswered(() => checkParallelCalls(replies)),
    reasoning: ifAnswered(() => checkReasoning(repliesIn(run.reading, run.image), hasOmittedReasoning)),
    cache: replies.length > 1 ? checkCache(replies) : NOT_REACHED,
    image: run.image ? checkImage(run.image) : NOT_REACHED,
    compaction: run.compacted ? checkCompaction(run.compacted, run.numbers[0]) : NOT_REACHED,
    usage: ifAnswered(() => checkUsage(run, hasEstimatedUsage)),
    price: ifAnswered(() => checkPrice(run)),
    window: [model.isWindowAssumed ? 'warn' : 'ok', describeWindow(model)],
  };
  if (changes?.length) results.adjusted = ['warn', `After rejections, requests went ${changes.join('; ')}.`];
  return Object.entries(results).map(([subject, [status, text]]) => ({ status, subject, text }));
}

const describeWindow = ({ window, isWindowAssumed }: ProviderModel): string =>
  `${formatNumber(window)} tokens${isWindowAssumed ? ' are assumed. --context-window gives it.' : ''}`;

function checkToolCall({ reading, numbers }: LiveRun): Result {
  const { outcome, reason, answer = '' } = reading.report;
  if (outcome !== 'done') return ['fail', reason];
  return numbers.every((number) => answer.replaceAll(',', '').includes(number))
    ? ['ok', 'It read two files, and used the results.']
    : ['fail', `It did not report what the files hold. ${quoteAnswer(reading)}`];
}

const checkParallelCalls = (replies: Reply[]): Result =>
  replies.some(({ parts }) => callsOf(parts).length > 1)
    ? ['ok', 'Two calls came in one reply.']
    : ['warn', 'No reply had more than one call.'];

/** The reasoning of every reply but the last was part of a later request. */
function checkReasoning(replies: Reply[], wasOmitted = false): Result {
  if (wasOmitted) return ['fail', 'The provider rejected its own reasoning when that was sent back.'];
  const parts = replies.slice(0, -1).flatMap((reply) => reply.parts);
  return parts.some(({ type }) => type === 'reasoning')
    ? ['ok', 'It was sent back, and accepted.']
    : ['skip', 'The model sent none. Try --effort low.'];
}

function checkCache(replies: Reply[]): Result {
  const tokens = replies.reduce((sum, { usage }) => sum + usage.cacheRead, 0);
  return tokens
    ? ['ok', `${formatNumber(tokens)} tokens were read from it.`]
    : ['warn', 'No hit was reported, so long runs may cost much more.'];
}

function checkImage(turn: LiveTurn): Result {
  const { outcome, reason, answer = '' } = turn.report;
  if (outcome !== 'done') return ['fail', reason];
  return answer.toLowerCase().includes(IMAGE_COLOUR)
    ? ['ok', 'It named the colour.']
    : ['warn', `It did not see a ${IMAGE_COLOUR} square. ${quoteAnswer(turn)}`];
}

function checkCompaction(turn: LiveTurn, number: string): Result {
  const { outcome, reason, answer = '' } = turn.report;
  if (outcome !== 'done') return ['fail', reason];
  if (!repliesIn(turn).some(({ purpose }) => purpose === 'compact')) {
    const failed = turn.events.find((event) => event.type === 'model.failed');
    return ['fail', `The model wrote no summary. ${failed?.failure.message ?? ''}`.trim()];
  }
  return answer.replaceAll(',', '').includes(number)
    ? ['ok', 'It wrote a summary, and went on from it.']
    : ['warn', `It went on from its summary, but had lost a number. ${quoteAnswer(turn)}`];
}

const lastReport = ({ reading, image, compacted }: LiveRun): LiveTurn['report'] =>
  (compacted ?? image ?? reading).report;

function checkUsage(run: LiveRun, wasEstimated = false): Result {
  const { input, output } = lastReport(run).usage;
  const counts = `${formatNumber(input)} tokens in, ${formatNumber(output)} out`;
  return wasEstimated ? ['warn', `${counts}, estimated: the provider did not report them all.`] : ['ok', `${counts}.`];
}

function checkPrice(run: LiveRun): Result {
  const { cost } = lastReport(run);
  return cost === undefined
    ? ['warn', 'Not known, so nothing limits the cost. --prices gives it.']
    : ['ok', `This check cost ${formatDollars(cost)}.`];
}
