import { describe, expect, test } from 'vitest';
import { calls, endpoint, runs, says } from '../../support/endpoint.ts';
import { repository, withRemote } from '../../support/merges.ts';

/** Runs a queue whose tasks are commands, each as "Do: COMMAND". A task "Give up" is blocked, and a fix runs `fix`. */
async function queueOf(work, tasks, { flags = [], fix = 'true' } = {}) {
  const model = await endpoint(({ body: { messages }, headers }) => {
    if (headers['x-longrein-purpose'] === 'review') return says('VERDICT: accept');
    if (messages.some(({ role }) => role === 'assistant')) return says('Done.');
    const text = JSON.stringify(messages);
    if (text.includes('Fix that merge')) return runs(fix);
    const command = /Do: (.*?);/.exec(text)?.[1];
    return command ? runs(command) : calls('blocked', { reason: 'No way.' });
  });
  work.write('tasks.json', JSON.stringify(tasks));
  await work.cli('queue', 'tasks.json', ...model.flags, ...flags);
  return model;
}

const task = (name, command, more = {}) => ({ name, task: `Do: ${command};`, ...more });
const statusesOf = ({ branches }) => Object.fromEntries(branches.map(({ name, status }) => [name, status]));

describe('the merge of a queue', () => {
  test("keeps each task's check passing, leaves what comes after a left task, and has a model fix that", async () => {
    const work = repository();
    const tasks = [
      task('apple', 'touch apple', { check: 'test -f apple -a -f readme.txt' }),
      task('birch', 'mv readme.txt birch', { check: 'test -f birch' }),
      task('cedar', 'touch cedar', { after: ['birch'] }),
      task('daisy', 'touch daisy'),
      { name: 'elder', task: 'Give up.' },
    ];
    const { requests } = await queueOf(work, tasks, { fix: 'cp birch readme.txt' });
    const asked = requests.length;

    const first = await work.mergeAsJson('last');
    expect([first.code, requests.length]).toEqual([1, asked]);
    const others = { daisy: 'landed', elder: 'unfinished' };
    expect(statusesOf(first)).toEqual({ apple: 'landed', birch: 'left', cedar: 'left', ...others });
    expect(first.branches[1].note).toContain('test -f apple');
    expect(work.sh('git ls-files')).toBe('apple\ndaisy\nreadme.txt\n');

    const second = await work.mergeAsJson('last', '--fix');
    expect(statusesOf(second)).toMatchObject({ apple: 'merged', birch: 'landed', cedar: 'landed', daisy: 'merged' });
    expect([second.code, work.sh('git ls-files')]).toEqual([0, 'apple\nbirch\ncedar\ndaisy\nreadme.txt\n']);
  });

  test('runs a shared check once for each branch, and once at the start', async () => {
    const work = repository();
    const tasks = ['apple', 'birch', 'cedar'].map((name) => task(name, `touch ${name}`));
    await queueOf(work, tasks, { flags: ['--verify', 'test -f readme.txt'] });
    const { code, stderr } = await work.merge('last');
    expect([code, stderr.match(/Checking .*: test -f/g).length]).toEqual([0, 4]);
  });

  test('stacks a pull request on that of the task that it comes after', async () => {
    const work = repository();
    const pullRequests = withRemote(work);
    await queueOf(work, [task('apple', 'touch apple'), task('birch', 'touch birch', { after: ['apple'] })]);
    expect((await work.merge('last', '--pr')).code).toBe(0);
    const [apple, birch] = pullRequests();
    expect([apple.base, birch.base]).toEqual(['main', apple.head]);
    expect(birch.body).toMatch(/Do: touch birch.*Outcome: \*\*done/s);
  });
});
