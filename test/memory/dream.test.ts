import { utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { endpoint, says } from '../support/endpoint.ts';
import { find, mine, paths, saving } from '../support/memory.ts';
import { project } from '../support/project.ts';

describe('a dream', () => {
  async function dreamt(work, answers, ...more) {
    const { flags, requests } = await endpoint(
      answers.map((each) => says(typeof each === 'string' ? each : JSON.stringify(each))),
    );
    return { ...(await work.cli('memory', 'dream', ...flags, ...more)), requests };
  }
  function aged(files) {
    const work = project(mine(files));
    for (const [index, name] of Object.keys(files).entries())
      utimesSync(work.path(`../data/memory/user/${name}`), 1e9 - index, 1e9 - index);
    return work;
  }
  const FILES = {
    'new.md': 'The port is 81.',
    'old.md': 'The port is 80.',
    'a.md': 'Lint with biome.',
    'b.md': 'Lint with biome, then tsc.',
    'x.md': 'Same words.',
    'y.md': 'same  words.',
    'z.md': 'Use gulp.',
  };
  const ANSWERS = [
    { verdict: 'contradiction' },
    { verdict: 'duplicate', content: 'Lint with biome and tsc.' },
    { verdict: 'stale', reason: 'Gulp is gone.' },
  ];
  const files = (work) => work.sh('cd ../data/memory/user; tail -n +1 *');

  test('merges, settles for the newer and retires, shows a diff, and can be undone', async () => {
    const work = aged(FILES);
    const before = files(work);
    expect([(await dreamt(work, ANSWERS, '--scope', 'user', '--dry-run')).stdout, files(work)]).toEqual([
      expect.stringContaining('+retired: user/new.md is newer'),
      before,
    ]);
    await dreamt(work, ANSWERS, '--scope', 'user');
    expect(paths(await find(work, 'port lint words gulp')).sort()).toEqual(['user/a.md', 'user/new.md', 'user/x.md']);
    expect(work.read('../data/memory/user/a.md')).toContain('Lint with biome and tsc.');
    await work.cli('memory', 'dream', '--undo');
    expect(files(work)).toBe(before);
  });

  test('sends no more requests than --limit allows', async () => {
    const { requests } = await dreamt(aged(FILES), ANSWERS, '--scope', 'user', '--limit', '1');
    expect(requests).toHaveLength(1);
  });

  test('keeps a rule a rule, believes an edit by hand over a date, and forgets what the user forgets', async () => {
    const work = aged({
      'edited.md': '---\nupdated: 1999-01-01\n---\nThe port is 81.',
      'old.md': '---\nupdated: 2000-01-01\n---\nThe port is 80.',
      'fact.md': 'Lint with biome.',
      'rule.md': '---\nkind: rule\n---\nLint with  biome.',
    });
    await dreamt(work, [{ verdict: 'contradiction' }, { verdict: 'contradiction' }], '--scope', 'user');
    expect(paths(await find(work, 'port lint')).sort()).toEqual(['user/edited.md', 'user/rule.md']);
    await work.cli('memory', 'forget', 'user/old.md');
    expect(work.sh('grep -rl "is 80" ../data/memory; true')).toBe('');
  });

  test('changes nothing on a useless answer, or a merge that loses text', async () => {
    const work = aged({ 'a.md': FILES['a.md'], 'b.md': FILES['b.md'] });
    const before = files(work);
    expect([
      (await dreamt(work, ['Sure!', { verdict: 'duplicate', content: 'Lint.' }], '--scope', 'user')).code,
      files(work),
    ]).toEqual([0, before]);
  });

  test("only proposes a general lesson for the user's scope", async () => {
    const work = project();
    await work.calls(saving('Bisect', 'Bisect our flaky tests.', { kind: 'method' }));
    await dreamt(work, [{ verdict: 'general', title: 'Bisect flaky tests', content: 'It is quick.' }]);
    expect((await work.cli('memory', 'list')).stdout).toMatch(/^project\/.*\nproposed\/bisect-flaky-tests\.md/);
  });
});
