import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { bash, project, until } from '../support/project.ts';
import { serve } from '../support/server.ts';

const COUNT = [1, 2, 3].map((number) => bash(`echo ${number} >> log; echo said-${number * 11}`));
const sent = ({ requests }, index = 0) => JSON.stringify(requests[index].body.messages);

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
    await work.run([bash('touch made')], options);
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
