// Each file is read by a process of its own, with little memory and few seconds of processor time.
import { execFile } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { inFolder, programOf } from '../support/program.ts';
import { project, times } from '../support/project.ts';
import { fileOf, lay } from '../support/readers.ts';
import { SIZED } from '../support/sizes.ts';

const READ = programOf('read-file', 'limits');
const CAPPED = ['-c', 'ulimit -t 10; exec "$@"', '-', process.execPath, '--max-old-space-size=160', READ];

async function refusalOf(kind, content, bytes = undefined) {
  const work = project();
  const file = lay(kind, work.folder, content);
  if (bytes) truncateSync(file, bytes);
  return (await promisify(execFile)('sh', [...CAPPED, kind], inFolder(work))).stdout;
}

test.each([
  ['settings', '100 kB'],
  ['cluster', '100 kB'],
  ['profile', '200 kB'],
  ['graph', '1 MB'],
  ['features', '4 MB'],
  ['servers', '1 MB'],
  ['skill', '1 MB'],
  ['prompt', '100 kB'],
  ['memory', '1 MB'],
  ['task', '1 MB'],
  ['benchmark', '400 MB'],
])('a file of %s of 3 GB is refused unread, for more than %s', async (kind, limit) => {
  expect(await refusalOf(kind, '', 3e9)).toMatch(new RegExp(`${fileOf(kind)} is too large.* up to ${limit}\\.`));
});

test.each([
  ['graph', 1000],
  ['features', 2000],
  ['hooks', 200],
  ['servers', 200],
  ['benchmark', 10_000],
])('a file of %s may hold %i parts, and no more', async (kind, most) => {
  expect(await refusalOf(kind, SIZED[kind](most))).toBe('');
  expect((await refusalOf(kind, SIZED[kind](most + 1))).replaceAll(',', '')).toContain(` ${most}`);
});

const laughs = times(30, (n) => `a${n}: &a${n} [${times(9, () => `*a${n - 1}`)}]`).join('\n');

test.each([
  ['lists within lists in YAML', 'graph', `nodes: ${'['.repeat(900_000)}`, 'nested more than 100 deep'],
  ['dashes within dashes', 'graph', '- '.repeat(450_000), 'nested more than 100 deep'],
  ['lists within lists in JSON', 'features', '['.repeat(3e6), 'nested more than 100 deep'],
  ['lists within lists in TOML', 'task', `a = ${'['.repeat(900_000)}`, 'nested more than 100 deep'],
  ['keys within keys in TOML', 'codex', `${'a.'.repeat(5000)}a = 1`, 'nested more than 100 deep'],
  ['aliases of aliases', 'graph', `a0: &a0 ha\n${laughs}`, 'its aliases stand for over 10'],
  ['aliases of aliases in front matter', 'skill', `---\na0: &a0 ha\n${laughs}\n---\n`, 'its aliases stand for over 10'],
  [
    'a long text under many aliases',
    'graph',
    `a: &a ${'x'.repeat(5e5)}\nb: [${times(99, () => '*a')}]`,
    '4,000,000 characters',
  ],
  ['a flood of values in YAML', 'graph', `nodes: [${'a,'.repeat(450_000)}]`, 'over 100,000 keys and values'],
  ['a flood of values in JSON', 'features', `[${'1,'.repeat(1.9e6)}]`, 'over 500,000 values'],
  ['a flood of errors', 'graph', ']\n'.repeat(450_000), 'job.yaml:1: '],
  ['a flood of settings', 'settings', times(5000, (n) => `k${n}: 1`).join('\n'), '500'],
  ['long front matter', 'skill', `---\n${'a: b\n'.repeat(150_000)}---\n`, 'front matter may have up to 64 kB'],
  ['an entry with no end', 'benchmark', `{"a": "${'x'.repeat(3e7)}`, 'does not end within 20 MB'],
])('refused: %s', async (_, kind, content, cause) => {
  expect(await refusalOf(kind, content)).toContain(cause);
});
