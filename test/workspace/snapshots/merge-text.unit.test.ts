import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeText } from '../../../src/workspace/snapshots/merge-text.ts';
import { runs } from '../../support/fuzz.ts';

const merged = (...texts) => mergeText(...texts.map((text) => Buffer.from(text, 'latin1')))?.toString('latin1');

test('changes to different lines are both kept, whichever side made which', () => {
  const edit = fc.record({ by: fc.constantFrom('nobody', 'ours', 'theirs'), isDeleted: fc.boolean() });
  const property = fc.property(fc.array(edit, { maxLength: 12 }), (edits) => {
    const textWith = (...sides) =>
      edits
        .map(({ by, isDeleted }, line) =>
          !sides.includes(by) ? `${line}\r\n` : isDeleted ? '' : `${by} \xe9${line}\r\n`,
        )
        .join('');
    const [base, ours, theirs, both] = [textWith(), textWith('ours'), textWith('theirs'), textWith('ours', 'theirs')];
    expect([merged(base, ours, theirs), merged(base, theirs, ours)]).toEqual([both, both]);
  });
  fc.assert(property, runs(100));
});

test.each([
  ['the same change on both sides', 'a\nb\n', 'x\nb\n', 'x\nb\nc\n', 'x\nb\nc\n'],
  ['one line changed in two ways', 'a\n', 'x\n', 'y\n', undefined],
  ['two additions at one place', 'a\n', 'a\nx\n', 'a\ny\n', undefined],
  ['an addition inside a deleted block', 'a\nb\nc\n', 'c\n', 'a\nx\nb\nc\n', undefined],
  ['an addition after a line that loses its end', 'a\nb\n', 'a\nb', 'a\nb\nc\n', undefined],
  ['binary content', 'a\n\0\nb\n', 'x\n\0\nb\n', 'a\n\0\ny\n', undefined],
])('%s', (_, base, ours, theirs, wanted) => {
  expect(merged(base, ours, theirs)).toBe(wanted);
});
