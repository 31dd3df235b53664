// The driver of `longrein project`: works through a list of features, with a fresh child run for each.
import { defineDriver } from '../../core/driver.ts';
import { oneLine } from '../../util/text.ts';
import { features, settings } from '../settings.ts';
import { EVENTS, formatIds } from './events.ts';
import { writeProjectFiles } from './files.ts';
import * as state from './state.ts';

const MAX_LISTED_FEATURES = 10;

interface FeatureReport {
  id: string;
  status: 'passes' | 'rolled back' | 'begun' | 'blocked' | 'waiting';
  isModelJudged: boolean;
  /** Why the feature does not pass. */
  why?: string;
  /** The git ref on which the work of a failed attempt is saved. */
  aside?: string;
}

export const project = defineDriver<state.ProjectState, typeof settings>({
  name: 'project',
  settings,
  features,
  messages: 'children',
  events: EVENTS,
  initial: state.initial,
  reduce: state.reduce,
  work: async (context) => (await import('./drive.ts')).drive(context),

  /** Brings the project's files up to date, so that any difference at the next start must be an edit by the user. */
  async onClose(context) {
    if (context.own.hasReadUserEdits && !context.own.userRequest) await writeProjectFiles(context);
  },

  report(own) {
    if (!own.list) return undefined;
    const inProgress = new Set(Object.values(own.open).map(({ id }) => id));
    function statusOf(id: string, passes: boolean | undefined): FeatureReport['status'] {
      if (passes) return own.rollback?.isTakenBack ? 'rolled back' : 'passes';
      if (inProgress.has(id)) return 'begun';
      return state.isBlocked(own, id) ? 'blocked' : 'waiting';
    }
    const value = own.list.items.map(({ id, description, passes, check }) => {
      const { attempts, why, aside } = state.featureHistoryOf(own, id);
      return { id, description, status: statusOf(id, passes), isModelJudged: !check, attempts, why, aside };
    });
    return { label: 'Features', text: formatFeatures(value), value };
  },
});

function formatFeatures(all: FeatureReport[]): string {
  const withStatus = (wanted: FeatureReport['status']) => all.filter(({ status }) => status === wanted);
  const passing = withStatus('passes');
  const modelJudged = passing.filter(({ isModelJudged }) => isModelJudged);
  return [
    `${passing.length} of ${all.length} pass`,
    ...formatGroup('Model-judged', modelJudged),
    ...formatGroup('Rolled back', withStatus('rolled back')),
    ...formatGroup('Begun', withStatus('begun')),
    ...withStatus('blocked').slice(0, MAX_LISTED_FEATURES).map(formatBlocked),
    ...formatGroup('Waiting', withStatus('waiting')),
  ].join('\n');
}

/** Returns one line, or none for an empty group. */
const formatGroup = (label: string, group: FeatureReport[]): string[] =>
  group.length ? [`${label}: ${formatIds(group, MAX_LISTED_FEATURES)}`] : [];

const formatBlocked = ({ id, why = '', aside }: FeatureReport): string =>
  `Blocked: ${id}. ${oneLine(why, 200)}${aside ? ` Its work is on ${aside}.` : ''}`;
