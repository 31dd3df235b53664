// The links, commands and flags that the pages name all exist.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { commands } from '../support/commands.ts';
import { ALL_PAGES, MANUAL_PAGES, readPage } from './pages.ts';

test('the table of contents links to every page of the manual', () => {
  const contents = readPage('docs/README.md');
  const unlisted = MANUAL_PAGES.filter((page) => !contents.includes(`](${relative('docs', page)})`));
  expect(unlisted).toEqual(['docs/README.md']);
});

test.each(ALL_PAGES)('every link of %s leads somewhere, and every flag of its commands exists', (page) => {
  const text = readPage(page);
  const anchorsOf = (file) =>
    [...readPage(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const dead = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(dead.map(([link]) => link)).toEqual([]);

  const unknown = [...text.matchAll(/(?:^|^\$ |`|&& )(longrein [a-z][^`#\n&|;]*)/gm)].flatMap(([, line]) => {
    const words = line
      .replace(/"[^"]*"|'[^']*'| -- .*/g, '')
      .replace(/^longrein (eval|queue) (?!compare|add|run)/, 'longrein $1 run ');
    const { command } = commands.findLast(({ name }) => `${words} `.startsWith(`${name} `));
    if (!command.parent) return [line];
    return (words.match(/--[\w-]+/g) ?? []).filter(
      (flag) => flag !== '--help' && !command.options.some(({ long }) => long === flag),
    );
  });
  expect(unknown).toEqual([]);
});
