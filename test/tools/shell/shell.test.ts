import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { bash, isRunning, news, project, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

const sh = (command, more = {}) => ['bash', { command, ...more }];
const texts = (results) => results.map(({ text }) => text);

describe('bash', () => {
  test('gives both streams in their order, and how the command ended', async () => {
    const results = await project({}, 'full').calls(
      sh('echo a; echo b > /dev/stderr; echo c; exit 3'),
      sh('true'),
      sh('kill -KILL $$'),
      sh('nope'),
    );
    expect(texts(results)).toEqual([
      'a\nb\nc\n[exit 3]',
      '[exit 0, no output]',
      '[killed by SIGKILL]',
      'bash: line 1: nope: command not found\n[exit 127]',
    ]);
  });

  test('runs in a shell that has been waiting as in a new one, and in a new one if that has been killed', async () => {
    const work = project({ 'sub/file': '' }, 'full');
    const waiting = () =>
      execFileSync('ps', ['-eo', 'pid=,ppid=,args='], { encoding: 'utf8' })
        .split('\n')
        .map((line) => line.trim().split(/ +/))
        .find(([, parent, , , script]) => Number(parent) === process.pid && script?.startsWith('__hear'))?.[0];
    const probe = sh('echo $$; basename $PWD; echo $SECONDS $# ${OLDPWD-unset}; cat');
    const pids = [];
    const noteIt = async () => {
      await until(waiting);
      pids.push(waiting());
    };
    const killIt = async () => {
      process.kill(pids[1], 'SIGKILL');
      await until(() => !existsSync(`/proc/${pids[1]}`));
    };
    const [, first, second] = texts(await work.calls(sh('cd sub'), noteIt, probe, noteIt, killIt, probe, noteIt));
    expect(first).toMatch(new RegExp(`^${pids[0]}\nsub\n[01] 0 unset$`));
    expect(second).toMatch(/^\d+\nsub\n[01] 0 unset$/);
    await until(() => !isRunning(pids[2]));
  });

  test('keeps the working folder, across a resume too, and runs nothing in the wrong one', async () => {
    const work = project({ 'a b/file': '' });
    await work.run([bash('cd "a b"; exit 1')], { settings: { maxSteps: 1 } });
    const { results } = await work.resume(
      [bash('ls; false'), bash('rm -r "$PWD"'), bash('touch stray'), bash('pwd'), 'Done.'],
      {
        settings: { maxSteps: null },
      },
    );
    expect(texts(results)).toEqual([
      'file\n[exit 1]\n[bash is in a b, not the root.]',
      '[exit 0, no output]',
      expect.stringMatching(/^Not run.*is gone/),
      work.folder,
    ]);
  });

  test('waits for no input, pager, editor or lingering child', async () => {
    const work = project();
    work.sh(
      'git init -q && git config user.name n && git config user.email n@example.com && git config core.editor "sleep 100"',
    );
    const results = await work.calls(sh('cat'), sh('git commit --allow-empty'), sh('sleep 100 & echo started'));
    expect(results.map(({ status }) => status)).toEqual(['ok', 'error', 'ok']);
  });

  test('shows both ends of long output, and keeps all of it where it says', async () => {
    const [{ text }] = await project().calls(sh('seq 100000'));
    expect(text.length).toBeLessThan(16_400);
    const [, last, next] = /(\d+)\n\[\d+ kB left out, from line (\d+) on/.exec(text);
    expect(Number(next)).toBe(Number(last) + 1);
    expect(text).toMatch(/^1\n2\n.*\n100000$/s);

    const { results } = await project().run(({ messages }) => {
      const [, path] = /grep or read (\S+)\]/.exec(messages.at(-1).text) ?? [];
      if (path) return { calls: [{ name: 'read', arguments: { path, offset: 50_000, limit: 1 } }] };
      return messages.length > 1 ? 'Done.' : bash('seq 100000');
    });
    expect(results[1].text).toMatch(/^50000\t50000\n/);
  });

  test('cuts no character in half, and leaves out colours and progress bars', async () => {
    const emoji = (pad) => sh(`node -p "'${pad}' + '😀'.repeat(9000) + '${pad}'"`);
    const results = texts(
      await project().calls(emoji(''), emoji('x'), sh("printf '10%%\\r100%%\\n\\033[31mred\\033[0m\\rrose\\r\\n'")),
    );
    expect(results.join()).not.toContain('\ufffd');
    expect(results[2]).toBe('100%\nred\nrose');
  });

  test('takes a command too long for an argument', async () => {
    expect(texts(await project().calls(sh(`wc -c <<'END'\n${'x'.repeat(300_000)}\nEND`)))[0].trim()).toBe('300001');
  });

  test("keeps providers' keys from commands", async () => {
    const work = project();
    const { results } = await work.run([bash('env'), 'Done.'], {
      env: { ...work.env, OPENAI_API_KEY: 'dummy-key', MINE: 'kept' },
    });
    expect(results[0].text).toContain('MINE=kept');
    expect(results[0].text).not.toContain('dummy-key');
  });

  const TREE = `trap '' TERM; sleep 100 & echo $! >> pids; (setsid sleep 100 & echo $! >> pids); (env -i setsid sleep 100 & echo $! >> pids)`;
  const survivors = (work) => work.read('pids').trim().split('\n').filter(isRunning);

  test('a timeout ends the whole tree, however it hides', TIMED, async () => {
    const work = project({}, 'full');
    const [result] = await work.calls(sh(`echo so far; ${TREE}; wait`, { timeout: limit(0.5) }), () =>
      expect(survivors(work)).toEqual([]),
    );
    expect(result).toMatchObject({
      status: 'timeout',
      text: expect.stringMatching(`^so far\n\\[Timed out after ${limit(0.5)} s`),
    });
  });

  test.each(noSandbox ? ['full'] : ['full', 'auto'])(
    'a command that is ended leaves no half line, and cleans up: %s',
    async (permission) => {
      const work = project({}, permission);
      const names = [...'abcdefgh'];
      const rounds = names.flatMap((name, index) => [
        sh(`trap 'echo ${name} >> cleaned' EXIT; while :; do echo line >> ${name}; done`, { background: true }),
        () => until(() => work.read(name)),
        ['job', { id: `c${2 * index + 1}`, action: 'end' }],
      ]);
      await work.calls(...rounds);
      expect(names.map((name) => work.read(name).slice(-5))).toEqual(names.map(() => 'line\n'));
      expect(work.read('cleaned')).toBe(`${names.join('\n')}\n`);
    },
  );

  test("the run's end ends what commands left running, and no sooner", async () => {
    const work = project({}, 'full');
    const left = sh('sleep 100 & echo $! >> pids; (setsid sleep 100 & echo $! >> pids)');
    await work.calls(left, sh('sleep 5', { timeout: 0.1 }), () => expect(survivors(work)).toHaveLength(2));
    expect(survivors(work)).toEqual([]);
  });
});

describe('job', () => {
  const job = (more = {}) => ['job', { id: 'c1', ...more }];
  const gated = 'echo booting; sleep 0.2; echo Listening; until [ -e go ]; do sleep 0.02; done; echo bye; exit 4';

  test('waits for a pattern, a deadline or the end, and shows each line once', async () => {
    const work = project();
    const results = await work.calls(
      sh(gated, { background: true }),
      job({ until: 'listen|ready' }),
      job({ timeout: 0.1 }),
      () => work.write('go', ''),
      job(),
    );
    expect(texts(results).slice(1)).toEqual([
      'booting\nListening\n[Job c1 is still running, and its output has matched.]',
      '[No new output.]\n[Job c1 is still running after 0.1 s.]',
      'bye\n[Job c1 has ended: exit 4.]',
    ]);
  });

  test('follows a command that ends in &', async () => {
    const results = await project().calls(sh('(sleep 0.2; echo late; exit 2) &', { background: true }), job());
    expect(results[1].text).toBe('late\n[Job c1 has ended: exit 2.]');
  });

  test('ends a job, and names the running ones when given a wrong id', async () => {
    const work = project();
    const started = () => until(() => work.isRunning('pid'));
    const gone = () => expect(work.isRunning('pid')).toBe(false);
    const results = await work.calls(
      sh('echo $$ > pid; sleep 100', { background: true }),
      started,
      job({ id: 'x' }),
      job({ action: 'end' }),
      gone,
    );
    expect(results[1].text).toContain('Running: c1');
    expect(results[2].text).toContain('has ended: stopped');
  });

  test('a pattern that would never finish matching is refused', async () => {
    const results = await project().calls(
      sh(`echo ${'a'.repeat(60)}!; sleep 100`, { background: true }),
      job({ until: '^(a+)+$' }),
    );
    expect(results[1].text).toContain('simpler pattern');
  });

  test('a resumed run is told that its jobs are over', async () => {
    const work = project();
    await work.run([bash('sleep 100', { background: true })], { settings: { maxSteps: 1 } });
    const { requests } = await work.resume(['Done.'], { settings: { maxSteps: 2 } });
    expect(news(requests[0])).toContain('Job c1 (sleep 100) has ended');
  });
});
