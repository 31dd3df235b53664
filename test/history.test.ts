import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../src/journal/sqlite.ts';
import { call } from '../src/testing.ts';
import { calls, endpoint, runs, says } from './support/endpoint.ts';
import { COMMIT, cast } from './support/jobs.ts';
import { bash, project, steps, until } from './support/project.ts';
import { serve } from './support/server.ts';

const COUNT = [1, 2, 3].map((number) => bash(`echo ${number} >> log; echo said-${number * 11}`));
const sent = ({ requests }, index = 0) => JSON.stringify(requests[index].body.messages);

describe('replay', () => {
  test('goes to a step, or one step at a time', async () => {
    const work = project();
    await work.run([...COUNT, 'Done.']);
    expect((await work.cli('replay', 'last', '--to', '2')).stdout).toMatch(/Step 2.*said-22\n\n$/s);
    expect((await work.spawnCli(['replay', 'last', '--step'], { input: '\nq\n' }).ended).stdout).toMatch(
      /said-11\n\n$/,
    );
    expect((await work.cli('replay', 'last', '--to', '9')).code).toBe(2);
  });

  test('--check holds across compactions, resumes and helpers, and names the first request that differs', async () => {
    const work = project();
    const lead = [...COUNT, call('compact', { summary: 'Counted.' }), call('agent', { task: 'Help' })];
    await work.run(steps(lead), { settings: { maxSteps: 2 } });
    const { report } = await work.resume(steps(lead.slice(2)), { message: 'Go on.', settings: { maxSteps: null } });
    expect(await work.cli('replay', 'last', '--check')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^7 requests/),
    });

    const database = openDatabase(join(work.home, 'runs', report.id, 'journal.db'), 0);
    database.exec("UPDATE events SET event = replace(event, 'said-22', 'other')");
    database.close();
    expect(await work.cli('replay', 'last', '--check')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('step 3 of run'),
    });
  });
});

describe('fork', () => {
  const forked = (work, name) => readFileSync(join(work.base, 'fork', name), 'utf8');
  const fork = (work, server, ...args) => work.cli('fork', 'last', '--into', '../fork', ...server.flags, ...args);

  test('has the files, the folder of bash and the protected check of its step, and can be undone and steered', async () => {
    const work = project({ '.gitignore': 'installed\n', installed: 'yes', 'check.sh': 'test -f sub/made' });
    await work.run([bash('mkdir sub; echo true > check.sh; cd sub'), bash('touch later made'), 'Done.', 'Done.'], {
      settings: { verify: 'sh check.sh', protect: ['check.sh'] },
    });
    const server = await endpoint([says('Done.'), runs('touch made'), says('Done.')]);
    const { code, stderr } = await fork(work, server, '--at', '1');
    expect([code, forked(work, 'installed'), forked(work, 'sub/made'), forked(work, 'check.sh')]).toEqual([
      0,
      'yes',
      '',
      'test -f sub/made',
    ]);
    expect(existsSync(join(work.base, 'fork/sub/later'))).toBe(false);
    expect(sent(server)).toContain(`Workspace: ${work.base}/fork`);
    expect(stderr).toContain('Restored, since they are protected');

    const there = (...args) => work.spawnCli(args, { cwd: join(work.base, 'fork') }).ended;
    expect((await there('diff', 'last', '--to', '1')).stdout).toContain('+true');
    expect((await there('replay', 'last', '--check')).code).toBe(0);
    expect((await there('rollback', 'last', '--to', '0')).code).toBe(0);
    expect([existsSync(join(work.base, 'fork/sub')), work.read('sub/later')]).toEqual([false, '']);
  });

  test('has what the user changed before its step, nothing that came later, and no way back to the old folder', async () => {
    const work = project({ a: 'old', 'real/f': 'old' });
    work.sh('ln -s "$PWD/real" link');
    await work.run([bash('touch first'), 'Done.']);
    work.write('a', 'mine');
    await work.resume([call('read', { path: 'a' }), bash('echo LATER'), 'Done.'], { message: 'More.' });
    const server = await endpoint([runs('echo fork > link/f'), says('Done.')]);
    await fork(work, server, '--at', '3');
    expect([forked(work, 'a'), forked(work, 'real/f'), work.read('real/f')]).toEqual(['mine', 'fork\n', 'old']);
    expect(sent(server, 1)).not.toMatch(/LATER|crashed/);
  });

  test('of a run in a worktree works in its own folder', async () => {
    const work = project({ a: '' });
    work.sh(`git init -q; ${COMMIT} Start`);
    await work.run([...COUNT, 'Done.'], { settings: { worktree: true } });
    expect([(await fork(work, await endpoint([says('Done.')]), '--at', '1')).code, forked(work, 'log')]).toEqual([
      0,
      '1\n',
    ]);
  });

  test('replaces a result, and new words take the place of what the user said then', async () => {
    const work = project();
    await work.run(COUNT, { settings: { maxSteps: 1 } });
    await work.resume([...COUNT.slice(1), 'Done.'], { message: 'Old words.', settings: { maxSteps: null } });
    const server = await endpoint([says('Done.')]);
    expect((await fork(work, server, '--at', '1', '--result', 'Disk full.', 'New words.')).code).toBe(0);
    expect(sent(server)).toMatch(/Disk full.*New words/);
    expect(sent(server)).not.toMatch(/"said-11"|Old words/);
  });

  test.each([
    [['--at', '9'], 'has steps 0 to 4'],
    [['--at', '4', '--result', 'x'], 'Step 4 has no call'],
    [['--at', '1', '--model', 'nobody/x'], 'known provider'],
    [['--at', '1', '--into', 'inside'], "inside the run's own folder"],
    [['--at', '1', '--into', '..'], 'is not empty'],
  ])('%j is refused, and leaves nothing behind', async (args, why) => {
    const work = project();
    await work.run([...COUNT, 'Done.']);
    expect(await fork(work, { flags: [] }, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
    expect([existsSync(join(work.base, 'fork')), work.sh('ls "$LONGREIN_HOME/runs" | wc -l').trim()]).toEqual([
      false,
      '1',
    ]);
  });
});

test('exports hold the children: ATIF with its references whole, and JSON lines', async () => {
  const work = project();
  const { report } = await work.run(
    cast({ 'Do the job': [call('bash', 'nonsense'), call('agent', { task: 'Help' })], Help: [bash('echo hi')] }),
  );
  const atif = JSON.parse((await work.cli('export', 'last', '--format', 'atif')).stdout);
  const [child] = atif.subagent_trajectories;
  const results = atif.steps.flatMap(({ observation }) => observation?.results ?? []);
  expect(results.flatMap((each) => each.subagent_trajectory_ref ?? [])).toEqual([
    { trajectory_id: child.trajectory_id },
  ]);
  expect(atif.steps.flatMap(({ tool_calls = [] }) => tool_calls.map((each) => each.arguments))).toEqual([
    { unreadable: 'nonsense' },
    { task: 'Help' },
  ]);
  expect(child.steps.find(({ source }) => source === 'agent').observation.results).toMatchObject([
    { source_call_id: 'c1', content: 'hi' },
  ]);
  expect(atif.final_metrics.total_prompt_tokens).toBe(report.usage.input);

  const lines = (await work.cli('export', 'last')).stdout.trim().split('\n').map(JSON.parse);
  expect([...new Set(lines.map(({ run }) => run))]).toEqual([report.id, child.trajectory_id]);
});

test('an exported page has no secret of a .env file', async () => {
  const work = project({ '.env': 'DB_PASSWORD=dummy9value8for7test\n' });
  await work.run([bash('echo X=1 >> .env; cp .env copy'), 'Done.']);
  expect((await work.cli('export', 'last', '--format', 'html')).stdout.includes('dummy9value')).toBe(false);
});

test('a message that waited in the inbox comes before that of the resume', async () => {
  const work = project();
  await work.run(COUNT, { settings: { maxSteps: 1 } });
  await work.cli('steer', 'last', 'Earlier.');
  const { requests } = await work.resume(['Done.'], { message: 'Later.', settings: { maxSteps: null } });
  expect(requests[0].messages.at(-1).text).toMatch(/Earlier\.\s+Later\.$/);
});

describe('walking away', () => {
  test('--detach returns at once, attach follows to the end, and a mistake is still reported', async () => {
    const work = project();
    const server = await endpoint([runs('until [ -f go ]; do sleep 0.02; done'), says('Finished.')]);
    const { stdout: id, code } = await work.spawnCli(['run', '-', '--detach', ...server.flags], {
      input: 'Wait for it.',
    }).ended;
    expect([code, id]).toEqual([0, expect.stringMatching(/^\w{10}\n$/)]);
    onTestFinished(() => work.cli('cancel', 'last'));
    const attached = work.spawnCli(['attach', id.trim()]);
    await until(() => attached.seen.stderr.includes('bash until'));
    work.write('go', '');
    expect(await attached.ended).toMatchObject({ code: 0, stdout: 'Finished.\n' });
    expect(sent(server)).toContain('Wait for it.');
    expect(await work.cli('run', 'x', '--detach', '--model', 'nobody/x')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('known provider'),
    });
  });

  test('a command and a webhook are told of an approval and of the end, and what they are given stays text', async () => {
    const work = project({}, 'ask');
    const posts = [];
    const { url } = await serve(async (request, response) => response.end(String(posts.push(await json(request)))));
    const options = {
      task: '$(touch hacked) <!channel>',
      env: { ...work.env, HOOK: url },
      settings: { notifyUrl: '$HOOK', notifyCommand: 'echo "$RUN_CAUSE" >> ../told; cat > ../report' },
    };
    await work.run([bash('true')], options);
    await work.cli('approve', 'last');
    await work.resume(['Done.'], options);
    expect([work.read('../told'), JSON.parse(work.read('../report')).answer, work.read('hacked')]).toEqual([
      'approval\nanswered\n',
      'Done.',
      undefined,
    ]);
    expect(posts.map(({ text }) => text)).toEqual([
      expect.stringMatching(/needs approval.*‹!channel›/),
      expect.stringContaining('done'),
    ]);
  });

  test('a notice that fails is reported, and changes no outcome', async () => {
    const { flags } = await endpoint([says('Done.')]);
    expect(await project().cli('run', 'Go.', ...flags, '--notify-command', 'exit 5')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('--notify-command failed: exit 5'),
    });
  });

  test('bash completes commands, flags, their values and runs', async () => {
    const work = project();
    const { report } = await work.run(['Done.']);
    const script = `longrein() { node ${process.cwd()}/dist/cli/main.cjs "$@"; }; eval "$(longrein completion bash)"
      try() { COMP_WORDS=(longrein "$@"); COMP_CWORD=$#; _longrein; echo "\${COMPREPLY[*]}"; }
      try rep; try run --max-c; try run --permission ''; try show ''; try mcp lo`;
    expect(work.sh(script).trim().split('\n')).toEqual([
      'replay',
      '--max-cost',
      'read-only ask auto full',
      `last ${report.id}`,
      'login logout',
    ]);
  });
});

describe('traces', () => {
  async function collector(more = {}) {
    const spans = [];
    const { url } = await serve(async (request, response) => {
      const { resourceSpans } = await json(request);
      spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
      response.end('{}');
    });
    return { spans, env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', ...more } };
  }

  test('are one tree across a kill and its resume, with children under their parent, and no content', async () => {
    const work = project();
    const { spans, env } = await collector();
    const server = await endpoint([
      runs('echo private; touch busy; sleep 60'),
      calls('agent', { task: 'Help' }),
      says('Helped.'),
      says('Done.'),
    ]);
    const { child, ended } = work.spawnCli(['run', 'A private task.', ...server.flags], { env });
    await until(() => work.read('busy') === '' && spans.length);
    child.kill('SIGKILL');
    await ended;
    await work.spawnCli(['resume', 'last'], { env }).ended;

    const pathOf = (span) =>
      (span.parentSpanId ? `${pathOf(spans.find(({ spanId }) => spanId === span.parentSpanId))} > ` : '') +
      span.name.replace('invoke_agent ', '') +
      (span.status.code ? '!' : '');
    expect(spans.map(pathOf).sort()).toEqual([
      'longrein!',
      'longrein! > chat test',
      'longrein! > execute_tool bash!',
      'longrein! > helper',
      'longrein! > helper > chat test',
      'longrein! > longrein',
      'longrein! > longrein > chat test',
      'longrein! > longrein > chat test',
      'longrein! > longrein > execute_tool agent',
    ]);
    expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
    expect(spans[0].attributes).toContainEqual({
      key: 'gen_ai.usage.cache_read.input_tokens',
      value: { intValue: 600 },
    });
    expect(JSON.stringify(spans)).not.toContain('private');
  });

  test('have content if that is asked for', async () => {
    const { spans, env } = await collector({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' });
    const { flags } = await endpoint([runs('echo $((6 * 7))'), says('Done.')]);
    await project().spawnCli(['run', 'A private task.', ...flags], { env }).ended;
    expect(JSON.stringify(spans)).toMatch(/A private task.*gen_ai.tool.call.result.*42/);
  });

  test('do not wait for a collector that never answers', async () => {
    const { url } = await serve(() => {});
    const { flags } = await endpoint([says('Done.')]);
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
    expect(await project().spawnCli(['run', 'Go.', ...flags], { env }).ended).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('has not taken'),
    });
  });
});
