// The `reviews` feature: once the check has passed, a reviewer with a fresh context judges the whole diff by the task.
import { defineBuiltin } from '../../../core/builtin-feature.ts';
import { clip, pluralize } from '../../../util/text.ts';
import { diffReviewed, findingsSent, initial, partReviewed, type ReviewsState, reduce, settings } from './state.ts';

const MAX_REPORTED_CHARS = 1500;

export const reviews = defineBuiltin<ReviewsState, typeof settings>({
  name: 'reviews',
  settings,
  events: [partReviewed, diffReviewed, findingsSent],
  initial,
  reduce,

  async reviewAnswer(context) {
    // A project has each feature reviewed instead, while its builder can still act on the findings.
    if (!context.settings.reviews || context.run.driver === 'project') return {};
    const { reviewWork } = await import('./rounds.ts');
    return reviewWork(context as Parameters<typeof reviewWork>[0]);
  },

  report({ last, count }) {
    if (!last) return undefined;
    const { verdict, reason, parts } = last;
    const outcome = verdict === 'undecided' ? 'unreviewed: the reviewer gave no verdict' : verdict;
    const when = count > 1 ? `, at review ${count}` : '';
    const lines = [`${outcome}${when}${parts > 1 ? `, in ${pluralize(parts, 'part')}` : ''}`];
    if (verdict === 'rejected' && reason) lines.push(clip(reason, MAX_REPORTED_CHARS));
    return { label: 'Review', text: lines.join('\n'), value: { verdict, reason, reviews: count, parts } };
  },
});
