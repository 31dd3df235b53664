// `longrein project`: a list of features, worked off by a fresh run for each.
import { defineDriver } from '../../core/driver.ts';
import { oneLine } from '../../util/text.ts';
import { features, settings } from '../settings.ts';
import { EVENTS, idsOf } from './events.ts';
import { writeFiles } from './files.ts';
import * as state from './state.ts';

export const project = defineDriver<state.ProjectState, typeof settings>({
  name: 'project',
  settings,
  features,
  messages: 'children',
  events: EVENTS,
  initial: state.initial,
  reduce: state.reduce,
  work: async (context) => (await import('./drive.ts')).drive(context),

  /** So that whatever differs at the next start is the user's. */
  async onClose(context) {
    if (context.own.isTakenUp && !context.own.wish) await writeFiles(context);
  },

  report(own) {
    const busy = new Set(Object.values(own.open).map(({ id }) => id));
    const value = own.list?.items.map(({ id, description, passes, check }) => {
      const { attempts, why, aside } = state.standingOf(own, id);
      const status = passes ? 'passes' : busy.has(id) ? 'begun' : state.isBlocked(own, id) ? 'blocked' : 'waiting';
      return { id, description, status, isModelJudged: !check, attempts, why, aside };
    });
    if (!value) return undefined;
    const row = (label: string, all: { id: string }[]): string[] => (all.length ? [`${label}: ${idsOf(all, 10)}`] : []);
    const having = (wanted: string) => value.filter(({ status }) => status === wanted);
    const lines = [
      `${having('passes').length} of ${value.length} pass`,
      ...row(
        'Model-judged',
        having('passes').filter(({ isModelJudged }) => isModelJudged),
      ),
      ...row('Begun', having('begun')),
      ...having('blocked')
        .slice(0, 10)
        .map(
          ({ id, why = '', aside }) =>
            `Blocked: ${id}. ${oneLine(why, 200)}${aside ? ` Its work is on ${aside}.` : ''}`,
        ),
      ...row('Waiting', having('waiting')),
    ];
    return { label: 'Features', text: lines.join('\n'), value };
  },
});
