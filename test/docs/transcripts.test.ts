// The output that the docs show is what the commands print. `vitest -u` rewrites it.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { noSandbox } from '../support/sandbox.ts';
import { ALL_PAGES, expectPage, readPage } from './pages.ts';
import { SCENARIOS } from './scenarios.ts';
import { openShellSession } from './shell-session.ts';

/** The inside of a `console` block. Its lines that start with `$ ` are commands, and the others are their output. */
const TRANSCRIPT = /(?<=^```console\n)([\s\S]*?)(?=^```$)/m;
/** A link to an example, a colon, and a block that shows the example's code. */
const EXAMPLE = /(\[`(examples\/[^`]+)`\]\([^)]+\):\n\n```js\n)[\s\S]*?(?=^```$)/gm;

test('every page with a transcript has a scenario that runs it', () => {
  const withTranscript = ALL_PAGES.filter((page) => TRANSCRIPT.test(readPage(page)));
  expect(withTranscript.sort()).toEqual(Object.keys(SCENARIOS).sort());
});

test.skipIf(noSandbox).each(Object.keys(SCENARIOS))('the commands of %s print what it shows', async (page) => {
  const session = await openShellSession(SCENARIOS[page]);
  const withExamples = readPage(page).replace(EXAMPLE, (_, opening, file) => opening + readFileSync(file, 'utf8'));

  let expected = '';
  for (const [index, part] of withExamples.split(TRANSCRIPT).entries()) {
    const isProse = index % 2 === 0;
    if (isProse) expected += part;
    else for (const [line, command] of part.matchAll(/^\$ (.*)\n/gm)) expected += line + (await session.run(command));
  }

  await expectPage(page, expected);
  expect(session.unusedReplies).toEqual([]);
});
