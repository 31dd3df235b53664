import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, news, project, steps, times } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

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
