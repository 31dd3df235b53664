// Projects with a list of features, and models that build and review them.
import { call } from '../../src/testing.ts';
import { taskOf } from './jobs.ts';
import { bash, project, USUAL_PERMISSION } from './project.ts';

export const LIST = 'feature_list.json';
export const feature = (id, more = {}) => ({
  id,
  description: `Make ${id}`,
  steps: ['look'],
  check: `test -f ${id}`,
  passes: false,
  ...more,
});
export const listing = (features, files = {}, permission = USUAL_PERMISSION) =>
  project({ [LIST]: JSON.stringify(features), ...files }, permission);
export const writes = (features) => call('write', { path: LIST, content: JSON.stringify(features) });
export const listIn = (work) => JSON.parse(work.read(LIST));
export const statuses = ({ findings }) => Object.fromEntries(findings.project.map(({ id, status }) => [id, status]));
export const idOf = (request) => /this one feature, ([^:]+):/.exec(taskOf(request))[1];
export const BUILD = { 'this one feature': [(request) => bash(`touch ${idOf(request)}`)] };
export const rejects = () => 'That weakens it.\nVERDICT: reject';
export const subjects = (work) => work.sh('git log --reverse --format=%s').trim().split('\n');
