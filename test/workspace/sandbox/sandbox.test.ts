import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { availableParallelism } from 'node:os';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { pathWithMktemp, seatbeltArguments } from '../../../src/workspace/sandbox/seatbelt.ts';
import { endpoint, runs } from '../../support/endpoint.ts';
import { bash, news, project, steps, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

const boxed = (files = {}) => project(files, 'auto');
const statuses = ({ results }) => results.map(({ status }) => status);
const write = (path, content = 'x') => call('write', { path, content });
const GIT = 'git init -q && git config user.name n && git config user.email n@example.com';

/** Not under /tmp, which the sandbox replaces. */
function outside() {
  const folder = realpathSync(mkdtempSync('/var/tmp/longrein-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function server() {
  const hits = [];
  const listener = createServer((request, response) => response.end(`hello ${hits.push(request.url)}`));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => listener.close());
  return { hits, host: `localhost:${listener.address().port}` };
}

describe.skipIf(noSandbox)('the sandbox', () => {
  test('lets nothing be written outside the workspace, by the shell, a tool or a link', async () => {
    const [work, folder] = [boxed(), outside()];
    work.sh(`ln -s ${folder} door`);
    const run = await work.run(
      steps([
        bash('touch inside'),
        bash('touch door/a'),
        write('door/b'),
        write(`${folder}/c`),
        bash('mount -o remount,rw /; touch door/d'),
      ]),
    );
    expect([statuses(run), work.sh(`ls ${folder}`)]).toEqual([['ok', 'error', 'denied', 'denied', 'error'], '']);
    expect(news(run.requests[2])).toContain('--mount');
  });

  test('takes further mounts, rw or ro', async () => {
    const [work, rw, ro] = [boxed(), outside(), outside()];
    const run = await work.run(steps([bash(`touch ${rw}/a`), write(`${rw}/b`), bash(`touch ${ro}/a`)]), {
      settings: { mount: [`${rw}:rw`, ro] },
    });
    expect(statuses(run)).toEqual(['ok', 'ok', 'error']);
  });

  test('has one private /tmp for the shell and the file tools', async () => {
    const name = `/tmp/longrein-private-${process.pid}`;
    const run = await boxed().run(
      steps([write(name, 'mine'), bash(`cd /tmp; cat ${name}`), bash('pwd'), call('read', { path: name })]),
    );
    expect(run.results.map(({ text }) => text.split('\n')[0])).toEqual([
      `Created ${name} (1 line).`,
      'mine',
      '/tmp',
      '1\tmine',
    ]);
    expect(existsSync(name)).toBe(false);
  });

  test("lets git commit, and keeps its hooks and config and Longrein's settings as they are", async () => {
    const work = boxed({ 'longrein.yaml': 'maxSteps: 99\n', '.claude/settings.json': '{}', a: '' });
    work.sh(GIT);
    const attempts = [
      'echo x > .git/hooks/pre-commit',
      'git config core.pager x',
      'mv .git gone',
      'echo >> longrein.yaml',
      'echo >> .claude/settings.json',
      'mv .claude gone',
    ].map((each) => bash(each));
    const run = await work.run(
      steps([
        bash('git add a && git commit -qm one && git checkout -qb two'),
        ...attempts,
        write('.git/hooks/x'),
        bash('echo /tmp > .git/commondir'),
      ]),
    );
    expect(statuses(run)).toEqual(['ok', ...attempts.map(() => 'error'), 'denied', 'ok']);
    expect(work.sh('git log --format=%s two')).toBe('one\n');
  });

  test("hides credentials and Longrein's data, from the file tools too, and shows the run's own output", async () => {
    const [work, home] = [boxed(), outside()];
    mkdirSync(`${home}/.ssh`);
    for (const name of ['.ssh/id', '.netrc']) writeFileSync(`${home}/${name}`, 'made-up-private');
    work.sh(`ln -s ${home}/.netrc AGENTS.md`);
    work.sh(`${GIT}; ln -s ${home}/.ssh .git/config.worktree`);
    const env = {
      ...work.env,
      HOME: home,
      LONGREIN_HOME: `${home}/data`,
      MY_TOKEN: 'made-up-private',
      PASSED_TOKEN: 'passed',
    };
    const looks = [
      call('read', { path: '~/.ssh/id' }),
      call('grep', { pattern: 'made', path: '~' }),
      call('read', { path: `/proc/${process.pid}/environ` }),
    ];
    const script = steps([
      bash('echo shown; cat ~/.ssh/id ~/.netrc; env'),
      ...looks,
      bash('cd $LONGREIN_HOME; find . -name "*.db"; head -n 1 runs/*/outputs/c1'),
    ]);
    const run = await work.run(script, { env, settings: { passEnv: ['PASSED_TOKEN'], deny: ['write(~/.netrc)'] } });
    expect(JSON.stringify(run.requests.at(-1).messages)).not.toContain('made-up-private');
    expect(run.results[0].text).toContain('PASSED_TOKEN=[masked secret: PASSED_TOKEN]');
    expect([statuses(run).slice(1, 4), run.results[4].text.split('\n')[0]]).toEqual([
      ['denied', 'ok', 'denied'],
      'shown',
    ]);
  });

  test('closes the network but for what is allowed, and names the flag that opens it', async () => {
    const [open, closed] = [await server(), await server()];
    const curl = (host, flags) => bash(`curl -sS -m 5 ${flags} http://${host}/`);
    const script = [
      curl(open.host, "--noproxy ''"),
      curl(open.host, "--noproxy '' --proxytunnel"),
      curl(open.host, ''),
      curl(closed.host, ''),
      curl(closed.host, "--noproxy ''"),
    ];
    const work = boxed();
    const { requests } = await work.run(steps(script), { settings: { allowHost: [open.host] } });
    expect([open.hits.length, closed.hits.length]).toEqual([3, 0]);
    expect(news(requests[5])).toMatch(new RegExp(`<permissions>.*--allow-host ${closed.host}`, 's'));
    expect((await work.cli('show', 'last')).stdout).toContain(`To open it: --allow-host ${closed.host}`);
    expect((await work.cli('show', 'last', '--audit')).stdout).toMatch(/denied +closed network +connect to/);
  });

  test('lives on between commands, so a client reaches a server, whatever the model kills', async () => {
    const serve = bash(
      `node -e "require('http').createServer((_, r) => r.end('served')).listen(8123, () => console.log('up'))"`,
      { background: true },
    );
    const script = [
      serve,
      call('job', { id: 'c1', until: 'up' }),
      bash('curl -sS localhost:8123'),
      bash('kill -KILL -1; sleep 1'),
      bash('echo alive'),
    ];
    const { results } = await boxed().run(steps(script));
    expect([results[2].text, results[4].text]).toEqual(['served', 'alive']);
  });

  test('limits time, memory and processor time, and ends whole trees', TIMED, async () => {
    const work = boxed();
    const beat = '(setsid sh -c "trap \\"\\" TERM; while :; do echo >> beats; sleep 0.02; done" &); sleep 100';
    const script = [
      bash(beat, { timeout: limit(0.3) }),
      bash('wc -l < beats; sleep 0.2; wc -l < beats'),
      bash('node -e "Buffer.alloc(9e8, 1)"'),
      bash('while :; do :; done'),
      bash('ulimit -u; nproc'),
    ];
    const run = await work.run(steps(script), { settings: { memory: '600MB', cpuTime: '1s', processes: 500, cpu: 1 } });
    expect(statuses(run)).toEqual(['timeout', 'ok', 'error', 'error', 'ok']);
    expect([new Set(run.results[1].text.split('\n')).size, run.results[4].text]).toEqual([1, '500\n1']);
  });

  test('dies with a killed run', async () => {
    const work = boxed();
    const { child, ended } = work.spawnCli([
      'run',
      'Go.',
      ...(await endpoint([runs(`touch begun; exec -a ${work.base} setsid sleep 100`)])).flags,
    ]);
    await until(() => work.read('begun') === '');
    child.kill('SIGKILL');
    await ended;
    await until(() => spawnSync('pgrep', ['-f', work.base]).status === 1);
  });

  test('in read-only mode lets commands look and not touch', async () => {
    const work = project({ a: 'text' }, 'read-only');
    const run = await work.run(steps([bash('cat a'), bash('touch b'), write('c')]));
    expect([statuses(run), work.sh('ls')]).toEqual([['ok', 'error', 'denied'], 'a\n']);
  });

  test('holds a run with --worktree, which leaves a branch and the checkout alone', async () => {
    const work = boxed({ a: 'old' });
    work.sh(`${GIT} && git add a && git commit -qm first && echo mine > untracked`);
    const { report } = await work.run(
      steps([bash('echo new > a; echo b > b; git checkout -q --detach; git add b; git commit -qm "By the model"')]),
      { task: "Don't stop.", settings: { worktree: true } },
    );
    expect(work.sh(`git log --format=%s ${report.findings.worktree}; git status --short; cat a`)).toBe(
      "Don't stop.\nBy the model\nfirst\n?? untracked\nold",
    );
    expect((await work.cli('diff', 'last')).stdout).toContain('+new');
    writeFileSync(`${report.folder}/by-hand`, '');
    expect((await work.cli('gc', '--older-than', '0s')).stdout).toBe('');
    rmSync(`${report.folder}/by-hand`);
    await work.cli('gc', '--older-than', '0s');
    expect([existsSync(report.folder), work.sh(`git show ${report.findings.worktree}:a`)]).toEqual([false, 'new\n']);
  });
});

test('where no sandbox can start, that is said, and nothing runs unasked', async () => {
  const work = boxed();
  work.write('../bin/bwrap', '#!/bin/sh\necho "No permissions to create new namespace" >&2; exit 1\n', { mode: 0o755 });
  const { report, events } = await work.run([bash('touch made')], {
    env: { ...work.env, PATH: `${work.base}/bin:${work.env.PATH}` },
  });
  expect([report.cause, work.read('made')]).toEqual(['approval', undefined]);
  expect(events.some(({ text }) => /No sandbox: .*new namespace/.test(text))).toBe(true);
});

test("Seatbelt's profile takes paths as parameters, deepest last", () => {
  const args = seatbeltArguments([
    { path: '/a")', access: 'rw' },
    { path: '/a")/.ssh', access: 'hidden' },
  ]);
  expect(args.slice(0, 4)).toEqual(['-D', 'P0=/a")', '-D', 'P1=/a")/.ssh']);
  expect(args.at(-1)).toMatch(/\(deny default\)[^"]*.*\(allow [^\n]*"P0"\)\)\)\n\(deny [^\n]*"P1"\)\)\)\n/s);
});

test("Seatbelt's profile opens a folder inside a hidden one by the very operations that hide it", () => {
  const profile = seatbeltArguments([
    { path: '/data', access: 'hidden' },
    { path: '/data/outputs', access: 'ro' },
    { path: '/data/outputs/tmp', access: 'rw' },
  ]).at(-1);
  const operations = (verb, index) =>
    new RegExp(`\\(${verb} ([^(]*) \\(subpath \\(param "P${index}"`).exec(profile)[1].split(' ');
  expect(operations('allow', 2)).toEqual(operations('deny', 0));
  expect([...operations('allow', 1), ...operations('deny', 1)]).toEqual(operations('deny', 0));
});

test("Seatbelt's profile lets no writable folder above a guarded path be renamed", () => {
  const args = seatbeltArguments([
    { path: '/home/work', access: 'rw' },
    { path: '/home/work/.git/hooks', access: 'ro' },
  ]);
  expect(args.filter((each) => each.startsWith('F'))).toEqual(['F0=/home/work/.git', 'F1=/home/work']);
  expect(args.at(-1)).toContain('(deny file-write-unlink (literal (param "F0")))');
});

test("Seatbelt's profile allows Unix sockets only where commands may write", () => {
  const profile = seatbeltArguments([
    { path: '/work', access: 'rw' },
    { path: '/work/secret', access: 'hidden' },
    { path: '/tools', access: 'ro' },
  ]).at(-1);
  const rules = [...profile.matchAll(/\((\w+) network-outbound \(remote unix-socket \(subpath \(param "(\w+)"/g)];
  expect(rules.map(([, verb, path]) => `${verb} ${path}`)).toEqual(['allow P0', 'deny P1', 'deny P2']);
});

test('on macOS mktemp keeps to TMPDIR, unless it is given a place', () => {
  const work = boxed();
  work.write('my tmp/.keep', '');
  const path = pathWithMktemp({ env: { PATH: '/usr/bin:/bin' }, scratch: work.path('scratch') });
  const made = work.sh(
    `export PATH=${path.join(':')} TMPDIR="$PWD/my tmp"; mktemp; cd "$(mktemp -dt 'a b')" && pwd; mktemp -d own.XXXXXX`,
  );
  expect(made.replaceAll(work.folder, '')).toMatch(/^\/my tmp\/tmp\.\w{10}\n\/my tmp\/a b\.\w{10}\nown\.\w{6}\n$/);
});

describe('docker', () => {
  const settings = { sandbox: 'docker', image: 'debian:12-slim', cpu: 1, memory: '1g' };

  test.each([1, 4096])('is given the limits and mounts, with no more than there is of %i processors', async (cpu) => {
    const work = boxed();
    // It stands in for the client: it notes its arguments, and runs the keeper with no container round it.
    const client = `#!/bin/bash\n[ "$1" = run ] || exit 0\nprintf '%s ' "$@" > ${work.base}/arguments\nwhile [ "$1" != --entrypoint ]; do shift; done; shift 3; exec bash "$@"\n`;
    work.write('../bin/docker', client, { mode: 0o755 });
    const { results } = await work.run(steps([bash('echo hello')]), {
      settings: { ...settings, cpu },
      env: { ...work.env, PATH: `${work.base}/bin:${work.env.PATH}` },
    });
    expect(results[0].text).toBe('hello');
    expect(readFileSync(`${work.base}/arguments`, 'utf8')).toMatch(
      new RegExp(
        `--network none --cap-drop ALL.*--memory 1073741824.*--cpus ${cpu === 1 ? 1 : availableParallelism()} .*"source=${work.folder}","target=${work.folder}" `,
      ),
    );
  });

  test.each([
    ['["name=seccomp,profile=builtin","name=rootless"]', '0:0'],
    ['["name=seccomp,profile=builtin"]', '1234:567'],
  ])('with the security options %s runs commands as %s', async (options, user) => {
    const work = boxed();
    const client = `#!/bin/bash\n[ "$1" != info ] || echo '${options}'\n[ "$1" != run ] || echo "$*" > ${work.base}/arguments\n`;
    work.write('../bin/docker', client, { mode: 0o755 });
    // The tests may run as root, whose ids would not tell the two cases apart.
    work.write('../ids.cjs', 'process.getuid = () => 1234; process.getgid = () => 567;');
    const env = { PATH: `${work.base}/bin:${work.env.PATH}`, NODE_OPTIONS: `--require ${work.base}/ids.cjs` };
    const { flags } = await endpoint([]);
    await work.spawnCli(['run', 'Go.', '--sandbox', 'docker', '--image', settings.image, ...flags], {
      env,
      isCold: true,
    }).ended;
    expect(work.read('../arguments')).toContain(`--user ${user} `);
  });

  test('that cannot start is an error, not a fallback', async () => {
    const work = boxed();
    await expect(work.run([], { settings, env: { ...work.env, PATH: '/nowhere' } })).rejects.toThrow(
      /Docker did not start/,
    );
  });

  const hasImage = () => {
    try {
      return (
        execFileSync('docker', ['images', '--quiet', settings.image], {
          stdio: ['ignore', 'pipe', 'ignore'],
          timeout: 5000,
        }).length > 0
      );
    } catch {
      return false;
    }
  };
  test.skipIf(!process.env.TEST_DOCKER || !hasImage())('with a real engine, confines commands', async () => {
    const [work, folder] = [boxed(), outside()];
    const run = await work.run(
      steps([bash('touch inside'), bash(`touch ${folder}/a`), bash('sleep 100', { timeout: 1 })]),
      { settings },
    );
    expect([statuses(run), work.read('inside')]).toEqual([['ok', 'error', 'timeout'], '']);
  });
});
