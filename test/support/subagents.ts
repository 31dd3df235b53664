// A repository for a lead and its subagents, and the calls that start them.
import { call } from '../../src/testing.ts';
import { COMMIT } from './jobs.ts';
import { COMMON_JS, project, USUAL_PERMISSION } from './project.ts';

export const LEAD = 'Do the job.';
export const agent = (task, more = {}) => call('agent', { task, ...more });
export const task = (action, more = {}) => call('team_task', { action, ...more });

export function repository(files = {}, permission = USUAL_PERMISSION) {
  const work = project({ ...COMMON_JS, shared: 'old\n', ...files }, permission);
  work.sh(`git init -q; ${COMMIT} Start`);
  return work;
}
