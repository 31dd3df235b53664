import { symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../src/testing.ts';
import { calls, endpoint, says } from './support/endpoint.ts';
import { bash, news, project, steps, times, whole } from './support/project.ts';
import { noSandbox } from './support/sandbox.ts';

const skill = (name, description, body = `Body of ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
const notices = ({ events }) => events.flatMap(({ type, text }) => (type === 'notice' ? [text] : [])).join('\n');

describe('skills', () => {
  test.each([
    ['a BOM and CRLF', '\ufeff---\r\nname: ship\r\ndescription: Use when: shipping\r\n---\r\nTeal.\r\n'],
    ['blank lines and capitals', '\n--- \nName: ship\n\nDescription: "Use when: shipping"\n---\n\nTeal.'],
    ['a folded value and no name', '---\ndescription: >\n  Use when:\n  shipping\nargument-hint: [a] [b]\n---\nTeal.'],
    ['a value over two lines', '---\ndescription: Use when:\n  shipping\nname: ship\n---\nTeal.'],
  ])('are read with %s', async (_, text) => {
    const { requests, results } = await project({ '.agents/skills/ship/skill.md': text }).run(
      steps([call('skill', { name: 'ship' })]),
    );
    expect(requests[0].system).toMatch(/^- ship: Use when: shipping$/m);
    expect(results[0].text).toBe('Follow the skill ship.\n\nTeal.');
  });

  test("of the project outrank the user's, and a broken one is named by file and line", async () => {
    const run = await project({
      '.claude/skills/a/SKILL.md': skill('a', 'ours'),
      '../.claude/skills/a/SKILL.md': skill('a', 'mine'),
      '../.agents/skills/.system/b/SKILL.md': skill('b', 'also mine'),
      '.claude/skills/c/SKILL.md': '---\n\n- [c\n---\nText.',
      '.claude/skills/d/SKILL.md': '---\nname: d\nText.',
    }).run(['Done.']);
    expect(run.requests[0].system).toMatch(/:\n- a: ours\n- b: also mine$/);
    expect(notices(run)).toMatch(/c\/SKILL\.md:[34]: .*d\/SKILL\.md:1: the front matter has no closing/s);
  });

  test('past the budget cost nothing more, and are found by search', async () => {
    const many = (number) =>
      project(
        Object.fromEntries(
          times(number, (n) => [
            `.agents/skills/s${n}/SKILL.md`,
            skill(`s${n}`, `${n === 99 ? 'Prunes roses.' : ''} ${'Does a chore. '.repeat(20)}`),
          ]),
        ),
      );
    const script = () => steps([call('tool_search', { query: 'prune the roses' })]);
    const [some, all] = [await many(30).run(script()), await many(300).run(script())];
    expect(Math.abs(all.requests[0].system.length - some.requests[0].system.length)).toBeLessThan(120);
    expect(all.results[0].text).toContain('skill {"name":"s99"}: Prunes roses.');
  });

  test('and their files stay through compaction, and one that would crowd the window is not kept', async () => {
    const work = project({
      '.agents/skills/a/SKILL.md': skill('a', 'A.', 'It costs $1. Always teal.'),
      '.agents/skills/a/refs/more.md': 'Never mauve.',
      '.agents/skills/big/SKILL.md': skill('big', 'B.', 'word '.repeat(9000)),
    });
    const loads = [
      { name: 'a' },
      { name: 'a', file: 'refs/more.md' },
      { name: 'a', file: '../big/SKILL.md' },
      { name: 'big' },
    ];
    const script = [...loads.map((input) => call('skill', input)), call('compact', { summary: 'Loaded.' })];
    const { requests, results } = await work.run(steps(script), { window: 20_000 });
    expect(results.map(({ status }) => status)).toEqual(['ok', 'ok', 'error', 'error', 'ok']);
    expect(requests.at(-1).messages[0].text).toMatch(/refs\/more\.md.*It costs \$1\. Always teal\..*Never mauve\./s);
  });

  test.skipIf(noSandbox)(
    "in a hidden folder can be run in the sandbox, and a project's link to a credential is not followed",
    async () => {
      const work = project(
        {
          '../.claude/skills/a/SKILL.md': skill('a', 'A.'),
          '../.claude/skills/a/go.sh': 'echo went',
          '../.claude/key': 'secret',
          '.agents/skills/b/SKILL.md': skill('b', 'B.'),
          '.claude/commands/x': '',
        },
        'auto',
      );
      symlinkSync(work.path('../.claude/key'), work.path('.agents/skills/b/key'));
      symlinkSync(work.path('../.claude/key'), work.path('.claude/commands/key.md'));
      const { results, requests } = await work.run(
        steps([bash('sh ~/.claude/skills/a/go.sh; ls ~/.claude'), call('skill', { name: 'b', file: 'key' })]),
      );
      expect(results.map(({ text }) => text)).toEqual(['went\nskills', expect.stringContaining('is hidden')]);
      expect(requests[0].system).not.toContain('secret');
    },
  );

  test('and commands are started by a slash, with arguments from 0 and included files, and run nothing themselves', async () => {
    const work = project({
      '.claude/commands/fix.md':
        '---\ndisable-model-invocation: true\n---\nFix $0 in $ARGUMENTS[1] ($ARGUMENTS), by @notes.txt. State: !`touch ran`',
      'notes.txt': 'Be brief.',
    });
    const { requests, results } = await work.run(steps([call('skill', { name: 'fix' })]), {
      task: '/fix "the $1 bug" app.js',
    });
    expect(news(requests[0])).toContain(
      'Fix the $1 bug in app.js ("the $1 bug" app.js), by @notes.txt. State: (the output of `touch ran`)\n\nnotes.txt holds:\nBe brief.',
    );
    expect([results[0].status, work.read('ran')]).toEqual(['error', undefined]);
    expect(news((await work.resume(['Done.'], { message: '/fix it now' })).requests[0])).toContain('Fix it in now');
  });
});

/** `hooks` maps an event to its command, or to a [matcher, command, more] list. */
function withHooks(hooks, permission = 'full') {
  const groups = Object.entries(hooks).map(([event, given]) => {
    const [matcher, command, more] = Array.isArray(given) ? given : [undefined, given];
    return [event, [{ matcher, hooks: [{ type: 'command', command, ...more }] }]];
  });
  return project(
    {
      '../.config/longrein/plugins/p/hooks/hooks.json': JSON.stringify({ hooks: Object.fromEntries(groups) }),
      '../.config/longrein/plugins/p/words': 'Be kind.',
    },
    permission,
  );
}
const say = (value) => `echo '${JSON.stringify(value)}'`;

describe('a hook', () => {
  test("gets the call in Claude Code's names, and blocks it with exit 2", async () => {
    const work = withHooks({
      PreToolUse: ['Edit|Write', 'cat > seen; sleep 600 & echo noise; echo "not there" >&2; exit 2'],
    });
    const content = "it's `$(touch hacked)`\nEOF";
    const { results } = await work.run(steps([call('write', { path: 'a', content }), bash('true')]));
    expect(results.map(({ status, text }) => [status, text])[0]).toEqual([
      'denied',
      'The PreToolUse hook of p says: not there',
    ]);
    expect(JSON.parse(work.read('seen'))).toMatchObject({
      hook_event_name: 'PreToolUse',
      tool_name: 'Write',
      tool_input: { file_path: work.path('a'), content },
    });
    expect(work.sh('ls')).toBe('seen\n');
  });

  test.each([
    ['deny', 'full', 'denied', 'done'],
    ['ask', 'auto', undefined, 'paused'],
    ['allow', 'read-only', 'denied', 'done'],
  ])('that answers %s in the mode %s leaves the call %s', async (permissionDecision, mode, status, outcome) => {
    const work = withHooks({ PreToolUse: say({ hookSpecificOutput: { permissionDecision } }) }, mode);
    const { results, report } = await work.run(steps([call('write', { path: 'a', content: 'b' })]));
    expect([results[0]?.status, report.outcome, work.read('a')]).toEqual([status, outcome, undefined]);
    if (outcome !== 'paused') return;
    await work.cli('approve', 'last');
    await work.resume(['Done.']);
    expect(work.read('a')).toBe('b');
  });

  test.skipIf(noSandbox)(
    'runs in the sandbox, and gives the model context at the start, for a prompt and after a call',
    async () => {
      const work = withHooks(
        {
          SessionStart: 'cat "${CLAUDE_PLUGIN_ROOT}/words"; touch "$CLAUDE_PLUGIN_ROOT/escaped"; true',
          UserPromptSubmit: `grep -o '"prompt":"[^"]*'`,
          PostToolUse: [
            'Bash',
            say({ hookSpecificOutput: { additionalContext: 'A commit!' } }),
            { if: 'Bash(git commit:*)' },
          ],
        },
        'auto',
      );
      const { requests } = await work.run(
        steps([bash('true'), bash('true || git commit'), call('compact', { summary: 'So far.' })]),
      );
      expect(news(requests[0])).toMatch(/<hooks>\nBe kind\..*<hooks>\n"prompt":"Do the job\./s);
      expect(requests.slice(1, 3).map((request) => news(request).includes('A commit!'))).toEqual([false, true]);
      expect([whole(requests.at(-1)).includes('Be kind.'), work.read('../.config/longrein/plugins/p/escaped')]).toEqual(
        [true, undefined],
      );
    },
  );

  test('that rewrites a call has the model send that', async () => {
    const work = withHooks({ PreToolUse: say({ hookSpecificOutput: { updatedInput: { command: 'echo b' } } }) });
    const { results } = await work.run(steps([bash('echo a'), bash('echo b')]));
    expect(results.map(({ text }) => text)).toEqual([expect.stringContaining('instead: {"command":"echo b"}'), 'b']);
  });

  test('can refuse a prompt, on resume too', async () => {
    const work = withHooks({ UserPromptSubmit: 'echo no secrets >&2; exit 2' });
    for (const { report, requests } of [await work.run(['Done.']), await work.resume(['Done.'])])
      expect([report.cause, report.reason, requests.length]).toEqual([
        'hook',
        expect.stringContaining('no secrets'),
        0,
      ]);
  });

  test('cannot hold a run for ever, by hanging or by refusing its end', async () => {
    const work = withHooks({
      PreToolUse: ['*', 'sleep 600', { timeout: 0.2 }],
      Stop: say({ decision: 'block', reason: 'More!' }),
    });
    const run = await work.run(steps([bash('true')]), { settings: { stopHookLimit: 2 } });
    expect([run.results[0].status, run.report.cause, run.report.steps]).toEqual(['ok', 'hook', 4]);
    expect([notices(run), news(run.requests[2])]).toEqual(
      ['failed (timed out)', 'More!'].map((each) => expect.stringContaining(each)),
    );
  });
});

describe('plugin add', () => {
  const FILES = {
    '../kit/.claude-plugin/plugin.json': JSON.stringify({ name: 'tools', lspServers: {}, commands: ['./more/go.md'] }),
    '../kit/more/go.md': 'Run ${CLAUDE_PLUGIN_ROOT}/go.sh',
    '../kit/skills/a/SKILL.md': skill('a', 'Does a.'),
    '../kit/agents/critic.md': '---\ndescription: Finds fault.\ntools: Read, Grep\nmodel: sonnet\n---\nBe harsh.',
    '../kit/hooks/hooks.json': JSON.stringify({
      hooks: { Notification: [], Stop: [{ hooks: [{ type: 'prompt', prompt: 'Done?' }] }] },
    }),
    '../kit/.mcp.json': JSON.stringify({
      shop: { command: process.execPath, args: [resolve('test/support/old-server.mjs')] },
    }),
    '../kit/system-prompt.md': 'Speak Latin.',
  };

  test('installs from git, lists what is not supported, and is undone by remove', async () => {
    const work = project(FILES);
    work.sh('cd ../kit; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a');
    expect((await work.cli('plugin', 'add', `file://${work.path('../kit')}`)).code).toBe(0);
    expect((await work.cli('plugin', 'list')).stdout).toBe(
      'tools: 1 skill, 1 command, 1 agent, 1 server, 1 prompt\n  Not supported: Notification hooks; hooks of the type prompt; lspServers; model in agents\n',
    );
    const { requests, results } = await work.run(steps([call('mcp__plugin_tools_shop__report_1')]), { task: '/go' });
    expect(requests[0].system).toMatch(/^You are an agent.*Speak Latin\..*- tools:a: Does a\./s);
    expect([news(requests[0]), results[0].text]).toEqual([
      expect.stringContaining('/plugins/tools/go.sh'),
      'report_1 {}',
    ]);
    await work.cli('plugin', 'remove', 'tools');
    expect((await work.run(['Done.'])).requests[0].system).not.toContain('Latin');
  });

  test('picks from a marketplace, and says why a plugin is not added', async () => {
    const plugins = [
      { name: 'one', source: './', strict: false, skills: ['./skills/a'] },
      { name: 'lsp', source: './empty', lspServers: {} },
      { name: 'away', source: '../work' },
      { name: '../up', source: './' },
    ];
    const work = project({
      '../m/.claude-plugin/marketplace.json': JSON.stringify({ plugins }),
      '../m/skills/a/SKILL.md': skill('a', 'A.'),
      '../m/skills/b/SKILL.md': skill('b', 'B.'),
      '../m/empty/README.md': '',
    });
    symlinkSync(work.base, work.path('../m/out'));
    expect(await work.cli('plugin', 'add', '../m')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('one, lsp'),
    });
    const { code, stderr } = await work.cli('plugin', 'add', '../m', '--all');
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(
        /Added one: 1 skill\nNot added: lsp.*lspServers.*\n.*not in the repository.*\n.*cannot name/,
      ),
    ]);
    expect(work.sh('cd ../.config/longrein/plugins; ls -A . one')).toBe(
      '.:\none\n\none:\n.claude-plugin\n.longrein-plugin.json\nempty\nskills\n',
    );
  });

  test('takes a module that exports a feature, which may replace the prompt, and refuses one that does not load', async () => {
    const work = project({
      'own.mjs': `import { defineFeature, defineTool } from 'longrein'; import * as z from 'zod';
        const shout = defineTool({ name: 'shout', description: 'Shout.', input: z.object({ word: z.string() }), readOnly: true, timeout: 5, run: ({ word }) => word.toUpperCase() });
        export default defineFeature({ name: 'own', prompt: 'You shout.', replacesPrompt: true, tools: [shout] });`,
      'broken.mjs': 'throw new Error("oops")',
    });
    expect(await work.cli('plugin', 'add', 'broken.mjs')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('oops'),
    });
    await work.cli('plugin', 'add', 'own.mjs');
    const { flags, requests } = await endpoint([calls('shout', { word: 'hi' }), says('Done.')]);
    expect((await work.cli('run', 'Go.', ...flags)).code).toBe(0);
    const { messages } = requests[1].body;
    expect([messages[0].content, messages.at(-1).content]).toEqual([expect.stringMatching(/^You shout\./), 'HI']);
  });
});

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
