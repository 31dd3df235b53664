// The report of an eval, as data and as text.
import { basename } from 'node:path';
import { ALPHA, formatPercent, formatPValue, sum } from '../../tuning/statistics.ts';
import { formatDuration } from '../../util/duration.ts';
import { formatDollars, formatList, formatNumber, formatTable, oneLine, pluralize } from '../../util/text.ts';
import { type AgentScores, comparePaired, computeScores } from './scores.ts';
import type { AgentConfig, EvalState, Trial, TrialConfig } from './state.ts';

const MAX_LISTED_TRIALS = 40;

type BaselineComparison = {
  name: string;
  against: string;
  verdict: 'better' | 'worse' | 'no evidence';
  /** The two-sided p-value, with a Bonferroni correction for the number of comparisons. */
  p: number;
  difference: number;
  tasks: number;
  better: number;
  worse: number;
};

export type EvalReport = {
  suite: string;
  /** The model of the agents that name none themselves. */
  model?: string;
  tasks: number;
  /** `passed`, `failed` and `errors` count trials, over all agents and repeats. */
  passed: number;
  failed: number;
  errors: number;
  skipped: { task: string; why: string }[];
  contestants: AgentScores[];
  comparisons: BaselineComparison[];
  trials: Trial[];
};

/** The first agent is the baseline that the others are compared with. */
export function buildEvalReport({ suite }: TrialConfig, contestants: AgentConfig[], state: EvalState): EvalReport {
  const trials = Object.values(state.trials);
  const [against = '', ...others] = contestants.map(({ name }) => name);
  const allScores = contestants.map(({ name }) => computeScores(name, trials));
  const comparisons = others.map((name): BaselineComparison => {
    const { tasks, better, worse, before, after, pBetter, pWorse } = comparePaired(against, name, trials);
    const p = Math.min(1, 2 * others.length * Math.min(pBetter, pWorse));
    let verdict: BaselineComparison['verdict'] = 'no evidence';
    if (p <= ALPHA) verdict = after > before ? 'better' : 'worse';
    return { name, against, verdict, p, difference: after - before, tasks, better, worse };
  });
  const total = (pick: (scores: AgentScores) => number): number => sum(allScores.map(pick));
  return {
    suite,
    model: contestants.some(({ settings }) => settings && !settings.model) ? state.survey?.model : undefined,
    tasks: state.survey?.tasks ?? 0,
    passed: total(({ passed }) => passed),
    failed: total(({ trials, passed }) => trials - passed),
    errors: total(({ errors }) => errors),
    skipped: state.survey?.skipped ?? [],
    contestants: allScores,
    comparisons,
    trials,
  };
}

function formatRow(scores: AgentScores): string[] {
  const { name, trials, ungraded, passed, rate, interval, falseClaims, errors, steps, usage, cost, ms } = scores;
  const completed = trials + ungraded;
  const meanOf = (total: number | undefined, format: (value: number) => string): string =>
    total === undefined || !completed ? '-' : format(total / completed);
  return [
    oneLine(name, 40),
    trials ? `${passed} of ${trials}` : '-',
    trials ? `${formatPercent(rate)} (${interval.map(formatPercent).join(' to ')})` : '-',
    trials ? String(falseClaims) : '-',
    String(errors),
    meanOf(steps, (value) => value.toFixed(1)),
    meanOf(usage?.input, formatNumber),
    meanOf(usage?.output, formatNumber),
    meanOf(cost, formatDollars),
    meanOf(ms, formatDuration),
  ];
}

function formatComparison({ name, against, verdict, p, difference, tasks, better, worse }: BaselineComparison): string {
  const points = `${difference < 0 ? '' : '+'}${Math.round(100 * difference)} points`;
  const facts = `${points}; better on ${better} and worse on ${worse} of ${pluralize(tasks, 'task')}; ${formatPValue(p)}`;
  return verdict === 'no evidence'
    ? `${name} against ${against}: no evidence of a difference (${facts}).`
    : `${name} is ${verdict} than ${against} (${facts}).`;
}

function formatTrials(title: string, trials: Trial[], isCompared: boolean): string {
  const rows = trials
    .slice(0, MAX_LISTED_TRIALS)
    .map(({ task, contestant, kind = '', run, why = '' }) => [
      `  ${task}${isCompared ? `, ${oneLine(contestant, 40)}` : ''}`,
      kind,
      run ? `longrein show ${run}` : '',
      oneLine(why, kind ? 60 : 300),
    ]);
  const more =
    trials.length > MAX_LISTED_TRIALS ? `\n  and ${trials.length - MAX_LISTED_TRIALS} more, which --json lists` : '';
  return trials.length ? `${title}\n${formatTable(rows)}${more}` : '';
}

export function formatReport({ suite, model, tasks, skipped, contestants, comparisons, trials }: EvalReport): string {
  const head = ['', 'PASSED', 'RATE (95%)', 'FALSE CLAIMS', 'ERRORS', 'STEPS', 'TOKENS IN', 'OUT', 'COST', 'TIME'];
  const kinds = contestants.flatMap(({ name, failures }) => {
    const all = Object.entries(failures).sort(([, a], [, b]) => b - a);
    return all.length ? `Failures of ${name}: ${all.map(([kind, number]) => `${number} ${kind}`).join(', ')}.` : [];
  });
  const reasons = [...new Set(skipped.map(({ why }) => why))].map((why) => {
    const names = skipped.flatMap((each) => (each.why === why ? each.task : []));
    return `Skipped, since ${why}: ${formatList(names, 8)}.`;
  });
  const withStatus = (status: Trial['status']): Trial[] => trials.filter((trial) => trial.status === status);
  return [
    `${basename(suite)}: ${pluralize(tasks, 'task')}${model ? `, with ${model}` : ''}. Steps, tokens, cost and time are the means of a trial.`,
    formatTable([head, ...contestants.map(formatRow)]),
    comparisons.map(formatComparison).join('\n'),
    kinds.join('\n'),
    formatTrials('Failed:', withStatus('failed'), contestants.length > 1),
    formatTrials(
      'Errors, which do not count, and which resuming tries again:',
      withStatus('error'),
      contestants.length > 1,
    ),
    reasons.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
