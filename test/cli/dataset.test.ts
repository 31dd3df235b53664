import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { runs } from '../support/endpoint.ts';
import { bash, project, steps, times } from '../support/project.ts';
import { scripted, suiteOf } from '../support/suites.ts';

const linesOf = ({ stdout }) =>
  stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test('each step of a checked success is there once, after just what the model had been sent, with secrets masked', async () => {
  const work = project();
  const replies = [
    ...times(4, (number) => bash(`echo part ${number} hunter2hunter2`)),
    call('compact', { summary: 'Four parts are printed, and the file is left to make.' }),
    bash('touch done'),
  ];
  const { requests } = await work.run(steps(replies), { settings: { verify: 'test -f done', keepSteps: 1 } });
  await work.run(steps([bash('echo unchecked')]));
  await work.run(steps([]), { settings: { verify: 'false' } });

  const examples = linesOf(await work.spawnCli(['dataset'], { env: { DB_PASSWORD: 'hunter2hunter2' } }).ended);
  expect(examples).toHaveLength(2);
  expect(JSON.stringify(examples)).not.toMatch(/hunter2|unchecked/);
  const seen = linesOf(await work.cli('dataset')).flatMap(({ messages, tools }) =>
    messages.flatMap(({ role, weight }, index) =>
      role === 'assistant' && weight !== 0
        ? [
            [
              tools.length,
              ...messages
                .slice(0, index)
                .map(({ content, tool_calls }) => tool_calls?.[0].function.arguments ?? content),
            ],
          ]
        : [],
    ),
  );
  const sent = requests
    .filter(({ purpose }) => purpose === 'step')
    .map(({ system, tools, messages }) => [
      tools.length,
      system,
      ...messages.map(({ text, parts }) => text ?? parts.at(-1).arguments),
    ]);
  expect(seen).toEqual(sent);
});

test("an eval's tests decide which of two runs of a task is the better", async () => {
  const work = project(suiteOf(['a']), 'full');
  let tries = 0;
  const server = await scripted(({ step }) => (step ? undefined : runs(tries++ ? 'pwd; touch done.txt' : 'pwd')));
  await work.cli('eval', 'suite', '--repeats', '2', '--concurrency', '1', ...server.flags);
  const [pair, ...more] = linesOf(await work.cli('dataset', 'last', '--format', 'preference'));
  expect([more, pair.prompt.map(({ role }) => role)]).toEqual([[], ['system', 'user']]);
  expect(
    [pair.chosen, pair.rejected].map(([first]) => JSON.parse(first.tool_calls[0].function.arguments).command),
  ).toEqual(['pwd; touch done.txt', 'pwd']);
  expect(pair.prompt[1].content).toContain(pair.rejected[1].content);
  expect(linesOf(await work.cli('dataset'))).toHaveLength(1);
});
