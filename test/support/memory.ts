// Putting entries into memory, and seeing what a model gets of them.
import { call } from '../../src/testing.ts';
import { news, steps } from './project.ts';

export const saving = (title, content, more = {}) => ['memory_save', { title, content, ...more }];
export const find = async (work, query, options = {}) =>
  (await work.run(steps([call('memory_search', typeof query === 'string' ? { query } : query)]), options)).results[0]
    .text;
export const paths = (text) => text.match(/(?<=^\[)\S+\.md/gim) ?? [];
export const opening = async (work, task = 'Do the job.', options = {}) =>
  news((await work.run(['Done.'], { task, ...options })).requests[0]);
export const mine = (files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`../data/memory/user/${name}`, text]));
