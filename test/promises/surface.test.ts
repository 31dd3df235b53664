// The first promise: a program written against a release keeps working.

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILTINS } from '../../src/builtins.ts';
import { specOf } from '../../src/core/tool.ts';
import { openFeatures, toolsOf } from '../../src/runtime/features.ts';
import { flagOf } from '../../src/settings/settings.ts';
import { commands, settings } from '../support/commands.ts';
import { shapes } from './shapes.ts';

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

test('all that has been promised is still there, and "vitest -u" promises what is new', async () => {
  const present = new Set([
    ...commands.slice(1).flatMap(linesOfCommand),
    ...Object.entries(settings).flatMap(([name, field]) => linesOfSchema(`setting ${flagOf(name)} ${name}`, field)),
    ...toolsOf(openFeatures(BUILTINS)).flatMap((tool) => linesOfSchema(`tool ${tool.name}`, specOf(tool).parameters)),
    ...shapes(),
  ]);
  // The file has a line for each path, with all its values.
  const promised = [...readFileSync('test/promises/surface.txt', 'utf8').matchAll(/^(.*?): (.*)$/gm)].flatMap(
    ([, path, values]) => values.split(' | ').map((value) => `${path}: ${value}`),
  );
  expect(promised.filter((line) => !present.has(line))).toEqual([]);

  const paths = new Map();
  for (const [path, value] of [...present].sort().map((line) => line.split(': ')))
    paths.set(path, [...(paths.get(path) ?? []), value]);
  const lines = [...paths].map(([path, values]) => `${path}: ${values.join(' | ')}\n`);
  await expect(lines.join('')).toMatchFileSnapshot('surface.txt');
});
