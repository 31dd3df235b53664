// The messages, causes and paths that the docs quote are those of the source.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readPage } from './pages.ts';

const sources = readdirSync('src', { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => readFileSync(`src/${name}`, 'utf8'));
const sourceLines = sources.flatMap((source) => source.split('\n')).filter((line) => !/^\s*(\/\/|\/?\*)/.test(line));

/** Whether one line of code has the message. A `…` in the message stands for any text. */
function isInSource(message) {
  const parts = message.split('…').map((part) => part.trim().replace(/[.*+?^${}()|[\]\\]/g, '\\$&'));
  const pattern = new RegExp(parts.filter(Boolean).join('.*'));
  return sourceLines.some((line) => pattern.test(line));
}

test('each message that the troubleshooting page quotes is in the source', () => {
  const tables = readPage('docs/troubleshooting.md').match(/(?<=^\| Message \|.*\n.*\n)(?:\|.*\n)+/gm);
  const messages = tables.flatMap((table) => table.match(/(?<=^\| `)[^`]+/gm));
  expect(messages.length).toBeGreaterThan(30);
  expect(messages.filter((message) => !isInSource(message))).toEqual([]);
});

test('each cause that the page of exit codes lists is in the source', () => {
  const rows = readPage('docs/reference/exit-codes.md').match(/^\|.*/gm).slice(2);
  const causes = rows.flatMap((row) => row.split('|')[3].match(/[a-z-]+/g));
  expect(causes.length).toBeGreaterThan(20);
  expect(causes.filter((cause) => !isInSource(`'${cause}'`))).toEqual([]);
});

test('the hidden credentials that the sandbox page lists are all those of the source', () => {
  const wordsOf = (text) => /\.ssh \.gnupg [^`]*/.exec(text)?.[0].trim().split(/\s+/);
  const inSource = sources.map(wordsOf).find(Boolean);
  expect(inSource).toContain('.aws');
  expect(wordsOf(readPage('docs/reference/sandbox.md'))).toEqual(inSource);
});
