// The report of an eval, as data and as text.
import { basename } from 'node:path';
import { ALPHA, percent, shownP, sum } from '../../tuning/statistics.ts';
import { formatDuration } from '../../util/duration.ts';
import { count, dollars, grouped, listed, oneLine, table } from '../../util/text.ts';
import { pairingOf, type Tally, tallyOf } from './scores.ts';
import type { AgentConfig, EvalState, Setting, Trial } from './state.ts';

const MOST_LISTED = 40;

type Comparison = {
  name: string;
  against: string;
  verdict: 'better' | 'worse' | 'no evidence';
  /** Two-sided, and allowing for the number of comparisons. */
  p: number;
  difference: number;
  tasks: number;
  better: number;
  worse: number;
};

export type EvalReport = {
  suite: string;
  /** Of the contestants that name none. */
  model?: string;
  tasks: number;
  /** Trials, over all contestants and repeats. */
  passed: number;
  failed: number;
  errors: number;
  skipped: { task: string; why: string }[];
  contestants: Tally[];
  comparisons: Comparison[];
  trials: Trial[];
};

/** The first contestant is the one that the others are held against. */
export function reportOf({ suite }: Setting, contestants: AgentConfig[], bench: EvalState): EvalReport {
  const trials = Object.values(bench.trials);
  const [against = '', ...others] = contestants.map(({ name }) => name);
  const tallies = contestants.map(({ name }) => tallyOf(name, trials));
  const comparisons = others.map((name): Comparison => {
    const { tasks, better, worse, before, after, pBetter, pWorse } = pairingOf(against, name, trials);
    const p = Math.min(1, 2 * others.length * Math.min(pBetter, pWorse));
    const verdict = p > ALPHA ? 'no evidence' : after > before ? 'better' : 'worse';
    return { name, against, verdict, p, difference: after - before, tasks, better, worse };
  });
  const total = (of: (tally: Tally) => number): number => sum(tallies.map(of));
  return {
    suite,
    model: contestants.some(({ settings }) => settings && !settings.model) ? bench.survey?.model : undefined,
    tasks: bench.survey?.tasks ?? 0,
    passed: total(({ passed }) => passed),
    failed: total(({ trials, passed }) => trials - passed),
    errors: total(({ errors }) => errors),
    skipped: bench.survey?.skipped ?? [],
    contestants: tallies,
    comparisons,
    trials,
  };
}

function rowOf(tally: Tally): string[] {
  const { name, trials, ungraded, passed, rate, interval, falseClaims, errors, steps, usage, cost, ms } = tally;
  const each = (all: number | undefined, shown: (value: number) => string): string =>
    all === undefined || !(trials + ungraded) ? '-' : shown(all / (trials + ungraded));
  return [
    oneLine(name, 40),
    trials ? `${passed} of ${trials}` : '-',
    trials ? `${percent(rate)} (${interval.map(percent).join(' to ')})` : '-',
    trials ? String(falseClaims) : '-',
    String(errors),
    each(steps, (value) => value.toFixed(1)),
    each(usage?.input, grouped),
    each(usage?.output, grouped),
    each(cost, dollars),
    each(ms, formatDuration),
  ];
}

function sentenceOf({ name, against, verdict, p, difference, tasks, better, worse }: Comparison): string {
  const points = `${difference < 0 ? '' : '+'}${Math.round(100 * difference)} points`;
  const facts = `${points}; better on ${better} and worse on ${worse} of ${count(tasks, 'task')}; ${shownP(p)}`;
  return verdict === 'no evidence'
    ? `${name} against ${against}: no evidence of a difference (${facts}).`
    : `${name} is ${verdict} than ${against} (${facts}).`;
}

function listOf(title: string, trials: Trial[], isCompared: boolean): string {
  const rows = trials
    .slice(0, MOST_LISTED)
    .map(({ task, contestant, kind = '', run, why = '' }) => [
      `  ${task}${isCompared ? `, ${oneLine(contestant, 40)}` : ''}`,
      kind,
      run ? `longrein show ${run}` : '',
      oneLine(why, kind ? 60 : 300),
    ]);
  const more = trials.length > MOST_LISTED ? `\n  and ${trials.length - MOST_LISTED} more, which --json lists` : '';
  return trials.length ? `${title}\n${table(rows)}${more}` : '';
}

export function textOf({ suite, model, tasks, skipped, contestants, comparisons, trials }: EvalReport): string {
  const head = ['', 'PASSED', 'RATE (95%)', 'FALSE CLAIMS', 'ERRORS', 'STEPS', 'TOKENS IN', 'OUT', 'COST', 'TIME'];
  const kinds = contestants.flatMap(({ name, failures }) => {
    const all = Object.entries(failures).sort(([, a], [, b]) => b - a);
    return all.length ? `Failures of ${name}: ${all.map(([kind, number]) => `${number} ${kind}`).join(', ')}.` : [];
  });
  const reasons = [...new Set(skipped.map(({ why }) => why))].map((why) => {
    const names = skipped.flatMap((each) => (each.why === why ? each.task : []));
    return `Skipped, since ${why}: ${listed(names, 8)}.`;
  });
  const having = (status: Trial['status']): Trial[] => trials.filter((trial) => trial.status === status);
  return [
    `${basename(suite)}: ${count(tasks, 'task')}${model ? `, with ${model}` : ''}. Steps, tokens, cost and time are the means of a trial.`,
    table([head, ...contestants.map(rowOf)]),
    comparisons.map(sentenceOf).join('\n'),
    kinds.join('\n'),
    listOf('Failed:', having('failed'), contestants.length > 1),
    listOf('Errors, which do not count, and which resuming tries again:', having('error'), contestants.length > 1),
    reasons.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
