import { describe, expect, test } from 'vitest';
import { estimatePrompt } from '../../src/core/request.ts';
import { call } from '../../src/testing.ts';
import { bash, news, project } from '../support/project.ts';

describe('the first message', () => {
  test('has the environment, the instructions from the repository down, and then the task', async () => {
    const work = project({
      'AGENTS.md': '\ufeffUse tabs.\r\nAlways.\r\n',
      'CLAUDE.md': 'Shadowed.',
      'app/claude.md': 'Use tea.',
      'app/src/a.js': '',
    });
    work.sh(
      'git init -q -b trunk && git add AGENTS.md && git -c user.name=n -c user.email=n@example.com commit -qm "First one"',
    );
    const { requests } = await work.run(['Done.'], { folder: work.path('app') });
    expect(requests[0].messages).toHaveLength(1);
    expect(news(requests[0])).toMatch(
      /Git at the start: trunk, at \w+ First one; 2 files uncommitted.*Top level: claude.md, src\/\nInstalled: node.*\nUse tabs.\nAlways.\n.*Use tea.*Do the job.$/s,
    );
    expect(news(requests[0])).not.toContain('Shadowed');
  });

  test('stays under 2,000 tokens with the tools, however crowded the folder', async () => {
    const work = project(
      Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`${index}-${'name'.repeat(30)}`, ''])),
    );
    work.sh('git init -q');
    expect(estimatePrompt((await work.run(['Done.'])).requests[0])).toBeLessThan(2000);
  });
});

test("a folder's instructions arrive once, when it is first touched", async () => {
  const work = project({ 'a/AGENTS.md': 'Rule A.', 'a/deep/x': '', 'b/AGENTS.md': 'Rule B.', 'b/y': '' });
  const look = call('read', { path: 'a/deep/x' });
  const { requests } = await work.run([look, look, bash('cat b/y'), 'Done.']);
  expect(requests.map((request) => /Rule \w/.exec(news(request))?.[0])).toEqual([
    undefined,
    'Rule A',
    undefined,
    'Rule B',
  ]);
});
