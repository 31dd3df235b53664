// Drives an eval: runs its trials, writes the predictions, and concludes with the report.
import { readFileSync } from 'node:fs';
import type { Conclusion } from '../../core/driver.ts';
import { notice } from '../../core/events.ts';
import { stop } from '../../core/feature.ts';
import { writeFileAtomic } from '../../formats/user-files.ts';
import { formatPercent } from '../../tuning/statistics.ts';
import { statOf } from '../../util/paths.ts';
import { pluralize } from '../../util/text.ts';
import type { EvalDriverState } from './definition.ts';
import { buildEvalReport, formatReport } from './report.ts';
import { predictionFileOf, runTrials, surveySuite } from './run-trials.ts';
import type { EvalContext } from './state.ts';

const NO_SANDBOX_WARNING = "There is no sandbox, so the tests and solutions are within the model's reach.";

export async function drive(context: EvalContext<EvalDriverState>): Promise<Conclusion> {
  const { own, run, host } = context;
  const { definition } = own;
  if (!definition) return stop('settings', 'The eval has no suite.');
  const { contestants, repeats, minimum = 0, predictions } = definition;
  const tasks = await surveySuite(definition, context);
  const isUnconfined = run.settings.permission === 'full' && !definition.hasDocker;
  if (isUnconfined) await host.record(notice(NO_SANDBOX_WARNING));

  try {
    await runTrials({ contestants, tasks, repeats }, definition, context);
  } finally {
    const files = tasks.map((task) => predictionFileOf(context, task)).filter(statOf);
    if (predictions && files.length)
      writeFileAtomic(predictions, files.map((file) => `${readFileSync(file, 'utf8')}\n`).join(''), 0o644);
  }

  const report = buildEvalReport(definition, contestants, own);
  const notes = [isUnconfined && NO_SANDBOX_WARNING, predictions && `The predictions are in ${predictions}.`];
  const answer = [formatReport(report), ...notes].filter(Boolean).join('\n\n');
  const { errors, trials, skipped } = report;
  const lowestRate = Math.min(...report.contestants.map(({ rate }) => rate));
  // A minimum pass rate is met only if every task was measured.
  const meetsMinimum = !minimum || (lowestRate >= minimum && errors === 0 && skipped.length === 0);
  if (errors < trials.length && meetsMinimum)
    return { kind: 'done', answer, reason: `${pluralize(trials.length - errors, 'trial')} ran.` };

  await host.record({ type: 'program.answered', text: answer });
  if (errors === trials.length) return stop('nothing-measured', 'No trial could be run. The report says why.');
  return lowestRate < minimum
    ? stop('below-minimum', `${formatPercent(lowestRate)} passed, and --min-pass is ${formatPercent(minimum)}.`)
    : stop(
        'errors',
        `With ${pluralize(errors, 'error')} and ${skipped.length} skipped, --min-pass cannot be vouched for.`,
      );
}
