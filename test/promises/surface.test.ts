// The first promise: a program that follows a release's docs keeps working. And of the second: stored events keep their shapes.
//
// surface.txt holds what the user docs show, and is edited by hand: add a line when you document something, and never take one away.
// stored-events.txt holds every field of every event, documented or not. "vitest -u" adds to it, and never takes away.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILTINS } from '../../src/builtins.ts';
import { specOf } from '../../src/core/tool.ts';
import { openFeatures, toolsOf } from '../../src/runtime/features.ts';
import { flagOf } from '../../src/settings/settings.ts';
import { commands, settings } from '../support/commands.ts';
import { loadShapes } from './shapes.ts';

const shapes = loadShapes();

const linesOfCommand = ({ name, command, flags, takesSettings }) =>
  [
    '--help',
    ...command.registeredArguments.map(
      ({ required, variadic }, index) => `$${index + 1}${variadic ? '...' : ''}${required ? '' : '?'}`,
    ),
    ...flags.flatMap(({ short, long, required, argChoices = [required ? 'VALUE' : ''] }) =>
      [short, long].filter(Boolean).flatMap((flag) => argChoices.map((value) => `${flag} ${value}`.trim())),
    ),
    ...(takesSettings ? ['SETTINGS'] : []),
  ].map((part) => `command ${name}: ${part}`);

function linesOfSchema(path, { properties, items, anyOf, enum: choices, type = 'any' }) {
  if (properties) return Object.entries(properties).flatMap(([key, field]) => linesOfSchema(`${path}.${key}`, field));
  if (items) return linesOfSchema(`${path}[]`, items);
  if (anyOf) return anyOf.flatMap((each) => linesOfSchema(path, each));
  return (choices?.map((choice) => JSON.stringify(choice)) ?? [type].flat()).map((value) => `${path}: ${value}`);
}

/** The files have a line for each path, with all its values. This gives a line for each value. */
const readLines = (file) =>
  [...readFileSync(`test/promises/${file}`, 'utf8').matchAll(/^(.*?): (.*)$/gm)].flatMap(([, path, values]) =>
    values.split(' | ').map((value) => `${path}: ${value}`),
  );

function formatLines(lines) {
  const paths = new Map();
  for (const [path, value] of [...new Set(lines)].sort().map((line) => line.split(': ')))
    paths.set(path, [...(paths.get(path) ?? []), value]);
  return [...paths].map(([path, values]) => `${path}: ${values.join(' | ')}\n`).join('');
}

const missingFrom = (present, wanted) => wanted.filter((line) => !present.includes(line));

/** The reference lists all of these, so each is a promise as soon as it exists. */
const alwaysDocumented = () => [
  ...shapes.exports,
  ...commands.slice(1).flatMap(linesOfCommand),
  ...Object.entries(settings).flatMap(([name, field]) => linesOfSchema(`setting ${flagOf(name)} ${name}`, field)),
  ...toolsOf(openFeatures(BUILTINS)).flatMap((tool) => linesOfSchema(`tool ${tool.name}`, specOf(tool).parameters)),
];

test('all that the docs have promised is still there', () => {
  const promised = readLines('surface.txt');
  const leadsToAPromise = (path) => promised.some((line) => line.startsWith(path));
  const present = [...alwaysDocumented(), ...shapes.library(leadsToAPromise)];
  expect(promised).toContain('function start(): Run');
  expect(missingFrom(present, promised)).toEqual([]);
});

test('a new export, command, flag, setting or tool is added to surface.txt on purpose', () => {
  expect(formatLines(missingFrom(readLines('surface.txt'), alwaysDocumented()))).toBe('');
});

test('no event loses a field or a value that may have been stored', async () => {
  const present = shapes.events();
  expect(missingFrom(present, readLines('stored-events.txt'))).toEqual([]);
  await expect(formatLines(present)).toMatchFileSnapshot('stored-events.txt');
});
