// The second promise: what a release has stored opens, whole, in every later one. An archive is never written twice.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machine, recordAnswers, useRelease } from './release.ts';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const archiveOf = (release) => `test/promises/${release}.tar.gz`;

test.runIf(process.env.RELEASE)('RELEASE=1 writes the archive of this version', async () => {
  expect(existsSync(archiveOf(version))).toBe(false);
  const fresh = await machine();
  await useRelease(fresh);
  // Reading takes in the write-ahead log of the crashed run, which is to stay as the crash has left it.
  const copy = `${fresh.root}-copy`;
  execFileSync('cp', ['-a', fresh.root, copy]);
  await recordAnswers(fresh, `${copy}/answers.json`);
  const flags = ['--exclude=compiled', '--exclude=*.sample', '--owner=0', '--group=0', '--numeric-owner'];
  execFileSync('tar', ['-czf', archiveOf(version), ...flags, '-C', copy, '.']);
});

test('this version has an archive', () => {
  expect(existsSync(archiveOf(version))).toBe(true);
});

const releases = readdirSync('test/promises').flatMap((name) => /^(.+)\.tar\.gz$/.exec(name)?.[1] ?? []);

describe.runIf(process.platform === 'linux').each(releases)('what %s has stored', (release) => {
  async function unpacked() {
    const old = await machine();
    execFileSync('tar', ['-xzf', archiveOf(release), '--no-same-owner', '-C', old.root]);
    return old;
  }

  test('gives every command the answer that it gave then, or a fuller one', async () => {
    const { read, answer, cli } = await unpacked();
    for (const [question, then] of Object.entries(JSON.parse(read('answers.json')))) {
      const now = JSON.stringify(await answer(question)).replaceAll(`"version":"${version}"`, `"version":"${release}"`);
      expect(JSON.parse(now), question).toMatchObject(then);
    }
    await cli('done', ['replay', 'last', '--check']);
  });

  test('is resumed from every state, with nothing done twice', async () => {
    const { read, cli, server } = await unpacked();
    const resume = (at) => cli(at, ['resume', 'last', '--max-steps', '50', '--base-url', server.url]);

    await resume('crashed');
    expect(read('crashed/ledger')).toBe('paid\nfiled\n');
    expect(JSON.stringify(server.requests[0].body)).toMatch(/outcome unknown.*half way.*Mind the step/);

    await cli('asking', ['approve', 'last']);
    await resume('asking');
    expect(read('asking/approved')).toBe('');

    expect([read('graph/ledger'), read('graph/out')]).toEqual(['made\n', undefined]);
    await resume('graph');
    expect(read('graph/ledger')).toBe('made\nmade\n');
    expect(read('graph/out')).toContain('Done.');

    const passing = () => JSON.parse(read('project/feature_list.json')).map(({ passes }) => passes);
    expect(passing()).toEqual([true, false]);
    await resume('project');
    expect(passing()).toEqual([true, true]);
  });

  test.skipIf(release === '0.1.0')('has a queue that goes on, and whose branches can be merged', async () => {
    const { read, cli, server } = await unpacked();
    const [{ id }] = JSON.parse(read('answers.json'))['queue show last --json'];
    await cli('queue', ['resume', id, '--task-steps', '9', '--base-url', server.url]);
    await cli('queue', ['merge', id]);
    expect([read('queue/door'), read('queue/wall')]).toEqual(['red\n', 'white\ndry\n']);
  });

  test('can be rolled back, and a new run has its settings, trust, memory, profile and extensions', async () => {
    const { read, cli, server } = await unpacked();
    const args = ['run', 'Look around', '--profile', 'evolved', '--json', ...server.flags];
    const started = JSON.parse((await cli('done', args)).split('\n')[0]);
    expect(started.settings).toMatchObject({ keepSteps: 12, verify: 'grep -F + sum' });
    for (const words of ['Answer briefly.', 'Measure twice.', 'Tidy the shelves.', 'greet', 'notes'])
      expect(JSON.stringify(server.requests[0].body)).toContain(words);

    const [{ id }] = JSON.parse(read('answers.json'))['done show last --json'];
    await cli('done', ['rollback', id, '--to', '0']);
    expect(['sum', 'old', 'added'].map((name) => read(`done/${name}`))).toEqual(['1 - 1\n', 'old\n', undefined]);
  });
});
