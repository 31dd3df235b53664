import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { begin, calls, chat, endpoint, frames, runs, says, stream } from '../support/endpoint.ts';
import { bash, project, USUAL_PERMISSION, until } from '../support/project.ts';
import { DOWN, ENTER, ESC, terminal, UP } from '../support/terminal.ts';

async function session(replies, { files = {}, permission = USUAL_PERMISSION, ...options } = {}) {
  const work = project(files, permission);
  const server = await endpoint(replies);
  const screen = terminal(work, [...server.flags, '--prices', '{input: 1}'], options);
  await screen.shows('context 0%');
  return { work, screen, last: () => JSON.stringify(server.requests.at(-1).body.messages), server };
}

/** A question is deaf for a moment after it appears. */
async function answer(screen, question, keys) {
  await screen.shows(question);
  await sleep(400);
  screen.type(keys);
}

test('words stream, calls fold to a line, edits show as diffs, and a turn can be undone', async () => {
  let finish = () => {};
  function slowly(response) {
    const [first, second, ...rest] = chat({ text: 'It is **half** there', call: ['plan', {}] });
    begin(response).write(frames([first, second]));
    finish = () => response.end(frames(rest));
  }
  const plan = (state) => calls('plan', { items: [{ text: 'Fix the greeting', state }] });
  const edit = calls('edit', { path: 'a.txt', old_string: 'helo', new_string: 'hello' });
  const { work, screen } = await session(
    [plan('active'), runs('echo $((6 * 7))'), edit, slowly, plan('done'), says('Fixed.')],
    { files: { 'a.txt': 'helo\n' } },
  );
  screen.send('Fix it');
  await screen.shows(
    /✓ bash echo.*\n✓ edit a.txt\n.*line 1\n +-helo\n +\+hello\s+It is half there\s+▸ Fix the greeting/,
  );
  expect(screen.raw).toContain('\x1b[32m+hello');
  finish();
  await screen.shows(/Fixed.*context 1% · \$0\.00\d+/s);
  await screen.idle();
  expect(screen.text()).not.toMatch(/^ +42/m);
  screen.type('\x0f');
  await screen.shows(/^ +42/m);

  for (const [command, shown] of [
    ['/diff', '+++ b/a.txt'],
    ['/plan', '✓ Fix the greeting'],
    ['/cost', '6,000 in'],
    ['/memory', 'Nothing is remembered'],
    ['/help', 'Ctrl-J'],
    ['/undo', 'Restored: a.txt'],
  ]) {
    screen.send(command);
    await screen.shows(shown);
  }
  expect([work.read('a.txt'), await screen.leave()]).toEqual(['helo\n', 0]);
});

test('typing steers, and Esc interrupts and keeps the conversation', async () => {
  const { work, screen, last } = await session([
    runs('echo $((6 * 7)); until [ -f go ]; do sleep 0.02; done'),
    runs('echo $$ > pid; sleep 60'),
    says('Fine.'),
  ]);
  screen.send('Begin');
  await screen.shows(/● bash echo.*\n +42/);
  screen.send('Also this');
  await screen.shows('Next step: Also this');
  work.write('go', '');
  await until(() => work.isRunning('pid'));
  screen.send('Stale');
  await screen.shows('Next step: Stale');
  screen.type(ESC);
  await screen.shows(/You interrupted it.*─\n Stale/s);
  screen.type('\x03');
  expect(work.isRunning('pid')).toBe(false);
  screen.send('Never mind');
  await screen.shows('Fine.');
  expect(last()).toMatch(/Begin.*Also this.*Never mind/);
  expect(last()).not.toContain('Stale');
});

test('approvals are asked inline, and a no can say what to do instead', async () => {
  const { work, screen, last } = await session([runs('touch one'), runs('touch two'), says('Fine.')], {
    permission: 'ask',
  });
  screen.send('Go');
  await answer(screen, 'May it do this? bash touch one', ENTER);
  await answer(screen, 'May it do this? bash touch two', DOWN + DOWN + DOWN + ENTER);
  await answer(screen, 'What should it do?', `Stop there${ENTER}`);
  await screen.shows('Fine.');
  expect([work.read('one'), work.read('two'), last()]).toEqual(['', undefined, expect.stringContaining('Stop there')]);
});

test('a question shows all of a command, is not answered by typing on, and can be answered from elsewhere', async () => {
  const long = `ls # only looking\n${'# some padding, to make it long\n'.repeat(80)}rm precious`;
  const { work, screen, last } = await session([runs(long), runs('touch made'), says('Fine.')], {
    permission: 'ask',
    files: { precious: '' },
  });
  screen.send('Go');
  await answer(screen, /only looking *\n.*^ +rm precious *$/ms, 'keep it');
  await answer(screen, '> keep it', ENTER);
  await screen.shows('May it do this? bash touch made');
  expect((await work.cli('approve', 'last')).code).toBe(0);
  await screen.shows('Fine.');
  expect([work.read('precious'), work.read('made'), last()]).toEqual(['', '', expect.stringContaining('keep it')]);
});

test('/undo goes back to how each turn found the files, and an open plan does not keep the model from asking', async () => {
  const plan = calls('plan', { items: [{ text: 'Later' }] });
  const { work, screen } = await session(
    [runs('echo bad > a; touch junk'), plan, says('Shall I?'), runs('echo more >> a'), says('Two.')],
    { files: { a: 'old\n' } },
  );
  async function turn(text, shown) {
    screen.send(text);
    await screen.shows(shown);
    await screen.idle();
  }
  await turn('One', 'Shall I?');
  await turn('/undo', 'Restored: a, junk');
  await turn('/diff', 'No file has changed');
  work.write('a', 'mine\n');
  await turn('Two', 'Two.');
  await turn('/undo', 'Restored: a.');
  await turn('/udno', 'Did you mean undo?');
  expect([work.read('a'), work.read('junk')]).toEqual(['mine\n', undefined]);
});

test('attach does not give its answer to another call than the one that it shows', async () => {
  const work = project({ precious: '' }, 'ask');
  await work.run([bash('touch harmless')]);
  const screen = terminal(work, ['attach', 'last']);
  await screen.shows('May it do this? bash touch harmless');
  await work.cli('approve', 'last');
  await work.resume([bash('rm precious')]);
  await answer(screen, 'touch harmless', ENTER);
  await screen.shows('now waits for another call');
  expect(work.read('precious')).toBe('');
});

test('the input has several lines, completes files and skills, and remembers', async () => {
  const files = {
    'src/deep/parser.ts': '',
    '.claude/commands/ship.md': '---\ndescription: Ship it\n---\nTag the release.',
  };
  const { work, screen, last, server } = await session([says('One.'), says('Two.')], { files });
  screen.type('Look\n');
  for (const key of '@pars') screen.type(key);
  await screen.shows('→ src/deep/parser.ts');
  screen.type('\t');
  await screen.shows('@src/deep/parser.ts');
  screen.type(ENTER);
  await screen.shows('One.');
  expect(last()).toContain('Look\\n@src/deep/parser.ts');
  await screen.idle();
  for (const key of '/shi') screen.type(key);
  await screen.shows(/→ ship +Ship it/);
  screen.type(ENTER);
  await screen.shows('Two.');
  expect(last()).toContain('Tag the release.');
  await screen.leave();

  const later = terminal(work, server.flags);
  await later.shows('context 0%');
  later.type(UP);
  await later.shows('/ship');
  later.type('\x03');
  later.send('/resume');
  await answer(later, 'Which one?', ENTER);
  await later.shows(/One\..*Two\./s);
});

test('/model and /compact hold from the next step on', async () => {
  const { screen, server } = await session([
    runs('echo old'),
    says('One.'),
    says(`## Done\n${'It was done. '.repeat(30)}`),
    says('Two.'),
  ]);
  screen.send('Go');
  await screen.shows('One.');
  await screen.idle();
  screen.send('/model openai-compatible/other');
  screen.send('/compact');
  await screen.shows('will be summarised');
  screen.send('More');
  await screen.shows(/Summarised up to step 2.*Two\./s);
  expect(server.requests.at(-1).body.model).toBe('other');
});

test('control sequences are shown, wide text fits any width, and NO_COLOR has no colour', async () => {
  const hostile = '\x1b]0;owned\x07\x1b[31m \x9b2J &#27;[5m [link](http://example.com/x)';
  const wide = `${'汉字宽度测试'.repeat(12)}\n\n| 名 | 值 |\n|---|---|\n| ${'长'.repeat(40)} | 1 |\n\n> quoted`;
  const { screen } = await session(
    [
      stream(chat({ text: `${'>'.repeat(3000)} deep`, call: ['find', { pattern: '*' }] })),
      runs(`printf '\\302\\2332J'; exit 1 # ${hostile}`),
      says(`${hostile}\n\n${wide}\n\nEnd.`),
    ],
    { cols: 30, env: { NO_COLOR: '1' } },
  );
  screen.send('你好，世界'.repeat(5));
  await screen.shows('End.');
  for (const columns of [8, 120, 41]) {
    screen.resize(columns);
    await screen.shows(new RegExp(`^─{${columns}}$`, 'm'));
    await until(
      () =>
        !screen
          .lines()
          .slice(-20)
          .some((line) => line.isWrapped),
    );
  }
  await screen.shows(/\\x1b\]0;owned.*example\.com.*End\./s);
  for (const obeyed of ['\x1b]0;', '\x9b', '\x1b[5m', '\x1b[31m', '\x1b[36m']) expect(screen.raw).not.toContain(obeyed);
  expect(await screen.leave()).toBe(0);
});

test('with no model it guides to one, and keeps that choice', async () => {
  const work = project({ '../.config/longrein/longrein.yaml': '# Mine\nmaxSteps: 9\n' });
  const server = await endpoint([says('Hello there.')]);
  const screen = terminal(work, []);
  await answer(screen, 'Where does your model run?', UP + ENTER);
  await answer(screen, 'Its address', server.url + ENTER);
  await answer(screen, "The model's name", `mine${ENTER}`);
  await screen.shows('The model is saved');
  screen.send('Hello');
  await screen.shows('Hello there.');
  expect(work.read('../.config/longrein/longrein.yaml')).toBe(
    `# Mine\nmaxSteps: 9\nmodel: openai-compatible/mine\nbaseUrl: ${server.url}\n`,
  );
});

test('a key is not shown, and not stored unless the user agrees', async () => {
  const work = project();
  const screen = terminal(work, []);
  await answer(screen, 'Where does your model run?', DOWN + ENTER);
  await answer(screen, 'Paste your ANTHROPIC_API_KEY', `dummy-key-12345${ENTER}`);
  await answer(screen, "The model's name", ENTER);
  await answer(screen, 'Keep the key?', DOWN + ENTER);
  await screen.shows(new RegExp(`anthropic/\\S+ · ${USUAL_PERMISSION}`));
  expect(screen.raw + work.sh('grep -r dummy-key .. || true')).not.toContain('dummy-key');
});

test('attach answers and steers a run of another process, and leaves it at work', async () => {
  const work = project({}, 'ask');
  const server = await endpoint([runs('touch busy; until [ -f go ]; do sleep 0.02; done'), says('Finished.')]);
  expect((await work.cli('run', 'Wait.', ...server.flags)).code).toBe(3);
  onTestFinished(() => work.cli('cancel', 'last'));
  const screen = terminal(work, ['attach', 'last']);
  await answer(screen, 'May it do this?', ENTER);
  await until(() => work.read('busy') === '');
  screen.send('Be brief');
  await screen.shows('Next step: Be brief');
  screen.type('\x03');
  await screen.shows('Ctrl-C again');
  screen.type('\x03');
  await until(() => screen.code === 0);
  work.write('go', '');
  expect((await work.cli('attach', 'last')).stdout).toBe('Finished.\n');
  expect(JSON.stringify(server.requests[1].body)).toContain('Be brief');
});

test('pasted text keeps its tabs, and is a message even if it begins with a slash', async () => {
  const { screen, server } = await session([says('First.'), says('Second.'), says('Third.'), says('Fourth.')]);
  const said = () => server.requests.at(-1).body.messages.at(-1).content;
  for (const [text, reply] of [
    ['/* rules */\nall:\n\tcc app.c ⇥', 'First.'],
    [`/help\n${'name\tsize\n'.repeat(20)}end`, 'Second.'],
    ['/checkout returns 500', 'Third.'],
  ]) {
    screen.type(`\x1b[200~${text.replaceAll('\n', '\r')}\x1b[201~${ENTER}`);
    await screen.shows(reply);
    await screen.idle();
    expect(said()).toContain(text);
  }
  screen.send('/zzz');
  await screen.shows('Enter again sends it');
  screen.type(ENTER);
  await screen.shows('Fourth.');
  expect(said()).toContain('/zzz');
});
