import { describe, expect, test } from 'vitest';
import { repository, withRemote } from '../../support/merges.ts';

const remoteBranches = (work) => work.sh("git -C ../remote.git branch --format='%(refname:short)'").trim().split('\n');

describe('merge --pr', () => {
  test('pushes the branch and opens one pull request, with the report as its text', async () => {
    const work = repository();
    const pullRequests = withRemote(work);
    const title = 'Add $(touch pwned) `a` "now"';
    const task = `${title}\n\`\`\`\nThe word is hunter2-correct-horse.`;
    const branch = await work.branchWith('touch a', { verify: 'test -f a' }, task);
    work.env.DB_PASSWORD = 'hunter2-correct-horse';
    const head = work.head();

    expect(await work.mergeAsJson('last', '--pr')).toMatchObject({ code: 0, branches: [{ status: 'opened' }] });
    expect(await work.mergeAsJson('last', '--pr')).toMatchObject({ code: 0, branches: [{ status: 'open' }] });
    const body = expect.stringMatching(/^````text\nAdd[\s\S]*test -f a: passed/m);
    expect(pullRequests()).toMatchObject([{ head: branch, base: 'main', title, body }]);
    expect(pullRequests()[0].body).not.toContain('hunter2');
    expect([remoteBranches(work), work.head(), work.read('pwned')]).toEqual([[branch, 'main'], head, undefined]);
  });

  test('does not push a branch that holds a key of the user, even in an earlier commit', async () => {
    const work = repository();
    const pullRequests = withRemote(work);
    const key = 'q7Zr2LmX9vKp4TnB8wYc';
    await work.branchWith(`echo ${key} > debug.txt; git add .; git commit -qm debug; git rm -q debug.txt; touch a`);
    work.env.PROVIDER_API_KEY = key;
    expect(await work.merge('last', '--pr')).toMatchObject({ code: 1, stdout: expect.stringContaining('a secret') });
    expect([remoteBranches(work), pullRequests()]).toEqual([['main'], []]);
  });

  test('never forces a push', async () => {
    const work = repository();
    const pullRequests = withRemote(work);
    const branch = await work.branchWith('touch a');
    work.commit('touch theirs');
    work.sh(`git push -q origin HEAD:refs/heads/${branch}`);
    expect(await work.merge('last', '--pr')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('not be pushed'),
    });
    expect([work.sh(`git -C ../remote.git rev-parse ${branch}`).trim(), pullRequests()]).toEqual([work.head(), []]);
  });

  test('pushes nothing without the flag, a remote, or a gh that is signed in', async () => {
    const work = repository();
    await work.branchWith('touch a');
    expect(await work.merge('last', '--pr')).toMatchObject({ code: 2, stderr: expect.stringContaining('a remote') });
    withRemote(work);
    work.write('../bin/gh', '#!/bin/sh\nexit 4\n');
    expect(await work.merge('last', '--pr')).toMatchObject({ code: 2, stderr: expect.stringContaining('auth login') });
    expect((await work.merge('last')).code).toBe(0);
    expect([remoteBranches(work), work.sh('git -C ../remote.git rev-list --count main')]).toEqual([['main'], '1\n']);
  });
});
