import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { project, steps } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

describe('a tool that the model makes', () => {
  const make = (script) =>
    call('tool_make', {
      name: 'greet',
      description: 'Greets someone.',
      parameters: { properties: { who: { type: 'string' } }, required: ['who'] },
      script,
    });

  test('gets checked arguments as text, lasts over a resume, and lasts for the project once it is kept', async () => {
    const work = project();
    const who = "'; touch hacked; '$(touch hacked)";
    const { results } = await work.run(
      steps([make('echo "hello $ARG_who"; cat'), call('greet'), call('greet', { who })]),
    );
    expect(results.slice(1).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^Not run: .*'who'/),
      `hello ${who}\n${JSON.stringify({ who })}`,
    ]);
    const greets = async (run) =>
      (await run(steps([call('greet', { who: 'a' })]), { message: 'Again.' })).results[0].status;
    const [first] = (await work.cli('runs')).stdout.match(/^[\da-f]{10}/m);
    expect([await greets(work.resume), await greets(work.run), work.read('hacked')]).toEqual([
      'ok',
      'invalid',
      undefined,
    ]);
    await work.cli('tool', 'keep', first, 'greet');
    expect([await greets(work.run), (await work.cli('tool', 'list')).stdout]).toEqual([
      'ok',
      expect.stringMatching(/^greet/),
    ]);
    await work.cli('tool', 'remove', 'greet');
    expect(await greets(work.run)).toBe('invalid');
  });

  test.skipIf(noSandbox).each([
    [[], 'error'],
    [['bash(touch)'], 'denied'],
    [['bash'], 'denied'],
  ])('is bound as bash is, by the sandbox and by the rules %j', async (deny, status) => {
    const work = project({}, 'auto');
    const { results } = await work.run(
      steps([make(`touch ${work.path('../data/escaped')}`), call('greet', { who: 'a' })]),
      { settings: { deny } },
    );
    expect([results[1].status, work.read('../data/escaped')]).toEqual([status, undefined]);
  });
});
