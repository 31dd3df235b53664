import fc from 'fast-check';
import { stringify as toToml } from 'smol-toml';
import { expect, test } from 'vitest';
import YAML from 'yaml';
import { copyConfigEntry } from '../../src/checks/changes/config-entries.ts';
import { findObjectSpans } from '../../src/drivers/eval/formats/entries.ts';
import { createLineLocator } from '../../src/formats/data.ts';
import { parseJsonData } from '../../src/formats/json.ts';
import { parseTomlData } from '../../src/formats/toml.ts';
import { parseMarkdown } from '../../src/formats/user-files.ts';
import { parseYamlData } from '../../src/formats/yaml.ts';
import { UsageError } from '../../src/util/errors.ts';
import { comesTrue, holds, MARKS, textOf } from '../support/fuzz.ts';
import { project } from '../support/project.ts';
import { fileOf, lay, read } from '../support/readers.ts';
import { SAMPLES } from '../support/samples.ts';

const ODD_VALUES = [
  'null',
  '[]',
  '{}',
  '[[]]',
  '[null]',
  '{"a": 1}',
  '""',
  '-1',
  '1e999',
  '0.5',
  'true',
  '"constructor"',
];

/** A slip of the hand somewhere, or a well-formed value of the wrong kind in a word's place. */
const change = fc.oneof(
  fc.tuple(fc.nat(999), fc.nat(6), textOf(MARKS, 3)).map(
    ([at, cut, added]) =>
      (text) =>
        text.slice(0, at % text.length) + added + text.slice((at % text.length) + cut),
  ),
  fc.tuple(fc.nat(99), fc.constantFrom(...ODD_VALUES)).map(([which, value]) => (text) => {
    const words = [...text.matchAll(/"[^"\n]*"|\[[^[\]]*\]|[\w.]+/g)];
    const { 0: word = '', index = 0 } = words[which % words.length] ?? {};
    return text.slice(0, index) + value + text.slice(index + word.length);
  }),
);

test.each(Object.keys(SAMPLES))('a mangled file of %s is read, or refused by its name', async (kind) => {
  const { folder } = project();
  const seen = { read: 0, refused: 0 };
  await comesTrue(120, fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) => {
    const text = changes.reduce((mangled, each) => each(mangled), SAMPLES[kind][0]);
    lay(kind, folder, text);
    try {
      await read(kind, folder);
      seen.read++;
    } catch (error) {
      seen.refused++;
      expect(error, text).toBeInstanceOf(UsageError);
      expect(error.message, text).toContain(fileOf(kind));
    }
  });
  expect(seen.read).toBeGreaterThan(0);
  // Instructions are prose, which has no wrong form.
  if (kind === 'instructions') expect(seen.refused).toBe(0);
  else expect(seen.refused).toBeGreaterThan(5);
});

// Spaces from a web page are read as plain ones, << merges, and the library writes some blank texts wrongly.
const words = textOf(MARKS, 6).filter((text) => !/\u00a0|^<<$|^\s+$/.test(text));
const mapOf = (value) => fc.dictionary(words, value, { maxKeys: 4, noNullPrototype: true });
const { map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, words, fc.integer(), fc.boolean(), tie('list'), tie('map')),
  list: fc.array(tie('value'), { maxLength: 4 }),
  map: mapOf(tie('value')),
}));
const json = (text) => parseJsonData(text, createLineLocator(text, 'file'));
const yaml = (text) => parseYamlData(text, createLineLocator(text, 'file'));

test.each([
  ['JSON', (value) => JSON.stringify(value, null, 1), json],
  ['JSON as YAML', JSON.stringify, yaml],
  ['YAML', YAML.stringify, yaml],
  ['TOML', toToml, (text) => parseTomlData(text, 'file')],
])('%s that a library wrote reads as what it was', (_, write, parse) => {
  holds(300, map, (value) => void expect(parse(write(value)).value).toEqual(value));
});

test('front matter and the text below it come apart as they were put together', async () => {
  await comesTrue(300, map, textOf(MARKS), async (field, body) => {
    const read = await parseMarkdown(`---\n${YAML.stringify({ field })}---\n${body}`, 'file');
    expect(read).toMatchObject({ fields: { field }, body: body.trim() });
  });
});

test('the entries of a list, or of lines, are found whatever their strings hold', () => {
  holds(300, fc.array(map, { maxLength: 4 }), fc.boolean(), (entries, isList) => {
    const text = isList ? JSON.stringify(entries, null, 1) : entries.map((each) => JSON.stringify(each)).join('\n');
    const found = findObjectSpans(text, createLineLocator(text, 'file'), 10);
    expect(found.map((span) => JSON.parse(text.slice(...span)))).toEqual(entries);
  });
});

test('a protected entry is restored, and the others stay as the model left them', async () => {
  await comesTrue(200, map, map, map, fc.nat(2), async (test, before, after, indent) => {
    const [original, now] = [
      { ...before, scripts: { test } },
      { ...after, scripts: { test: 'true', more: after } },
    ];
    const texts = [original, now].map((each) => JSON.stringify(each, null, indent));
    const fixed = await copyConfigEntry('package.json', ['scripts', 'test'], ...texts);
    expect(JSON.parse(fixed)).toEqual({ ...after, scripts: { test, more: after } });
  });
});
