// What a compaction keeps of the files that the model works on, and what happens to an edit of text that has gone.
import { expect, test } from 'vitest';
import * as z from 'zod';
import { defineTool } from '../../src/index.ts';
import { call } from '../../src/testing.ts';
import { bash, project, times, whole } from '../support/project.ts';

const textOf = (name) => times(120, (line) => `  ${name} has line ${line}, and some more words\n`).join('');
const FILES = { 'a.txt': textOf('a'), 'b.txt': textOf('b') };
const SUMMARY = `## Done\n${'Many shelves have been counted. '.repeat(4)}`;
const read = (path, more) => call('read', { path, ...more });
const edit = (name, line, indent = '  ') =>
  call('edit', {
    path: `${name}.txt`,
    old_string: `${indent}${name} has line ${line},`,
    new_string: `${name} is changed at ${line},`,
  });

let searches = 0;
/** Steps with a large result each. With `prose`, masking frees too little, and only a summary pays. */
const otherWork = (count, prose = 0) =>
  times(count, () => ({ ...call('print', { number: ++searches }), text: 'I will count it well. '.repeat(prose) }));
const printer = {
  name: 'print',
  description: 'Print.',
  input: z.object({ number: z.number() }),
  example: { number: 1 },
  readOnly: true,
  timeout: 5,
  run: ({ number }) => `shelf ${number} holds a box\n`.repeat(300),
};

async function play(script, work = project(FILES)) {
  const steps = script.flat();
  const answer = ({ purpose }) => (purpose === 'step' ? (steps.shift() ?? 'Done.') : SUMMARY);
  const { requests, events, results } = await work.run(answer, { tools: [defineTool(printer)] });
  const compactions = events.filter(({ type }) => type === 'context.compacted');
  return { work, results, compactions, last: requests.at(-1) };
}
const showsFile = (request, name) => whole(request).includes(`${name} has line 100,`);

test.each([
  ['masking', 0],
  ['a summary', 200],
])('a file that was read outlasts other results through %s', async (_, prose) => {
  const { compactions, last } = await play([read('a.txt'), otherWork(20, prose), edit('a', 1), otherWork(27, prose)]);
  expect(compactions.some(({ summary }) => summary?.keptSteps?.includes(1))).toBe(prose > 0);
  expect([showsFile(last, 'a'), whole(last).includes(`shelf ${searches - 46} holds`)]).toEqual([true, false]);
});

test('a file stays for as long as it is being edited, and one that is left alone goes', async () => {
  const editing = times(4, (round) => [edit('a', round + 1), otherWork(16)]).flat(2);
  const { last } = await play([read('a.txt'), read('b.txt'), editing]);
  expect([showsFile(last, 'a'), showsFile(last, 'b')]).toEqual([true, false]);
});

test('a page goes once the whole file has been read', async () => {
  const { compactions } = await play([read('a.txt', { offset: 50, limit: 60 }), read('a.txt'), otherWork(26)]);
  const masked = compactions.flatMap(({ folds }) => folds.map(({ ref }) => ref));
  expect([masked.includes('c1'), masked.includes('c2')]).toEqual([true, false]);
});

test('a file that the model had to read again stays longer, and one of which it reads a new page does not', async () => {
  const [before, after] = [
    [read('a.txt'), read('b.txt', { limit: 40 })],
    [read('a.txt'), read('b.txt', { offset: 41 })],
  ];
  const { last } = await play([before, otherWork(55), after, otherWork(55)]);
  expect([showsFile(last, 'a'), showsFile(last, 'b')]).toEqual([true, false]);
});

test('a file that is out of view is changed only by an exact quotation, until it is shown again', async () => {
  const overwrite = call('write', { path: 'a.txt', content: 'new\n' });
  const loose = call('edit', {
    path: 'a.txt',
    old_string: 'a has line 7, and some more words\na has line 8, and some more words',
    new_string: 'seven',
  });
  const { work, results } = await play([
    read('a.txt'),
    otherWork(55),
    overwrite,
    loose,
    edit('a', 20),
    read('a.txt'),
    loose,
  ]);
  expect(results.slice(-5).map(({ status }) => status)).toEqual(['error', 'error', 'ok', 'ok', 'ok']);
  expect(results.at(-5).text).toContain('is no longer in your view');
  expect(results.at(-4).text).toContain('to quote from exactly');
  expect(work.read('a.txt')).toMatch(/seven.*changed at 20/s);
});

test('every summary has the paths, names, commands and errors that the model left out of it', async () => {
  const { compactions, last } = await play([
    read('b.txt'),
    call('write', { path: 'lib/tax.py', content: 'def net_price(gross):\n    return gross\n' }),
    bash('./check-prices --strict'),
    otherWork(70, 200),
  ]);
  expect(compactions.filter(({ summary }) => summary).length).toBeGreaterThan(1);
  const record = whole(last).split('# From the record')[1];
  for (const detail of ['read: b.txt', 'written: lib/tax.py', 'net_price', './check-prices --strict', 'No such file'])
    expect(record).toContain(detail);
});
