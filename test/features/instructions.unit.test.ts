import { describe, expect, test } from 'vitest';
import { estimatePrompt } from '../../src/core/request.ts';
import { call } from '../../src/testing.ts';
import { bash, news, project, steps, times, whole } from '../support/project.ts';

describe('the first message', () => {
  test('has the environment, the instructions from the repository down, and then the task', async () => {
    const work = project({
      'AGENTS.md': '\ufeffUse tabs.\r\nAlways.\r\n',
      'CLAUDE.md': 'Use tabs.\nAlways.',
      'app/claude.md': 'Use tea.',
      'app/src/a.js': '',
    });
    work.sh(
      'git init -q -b trunk && git add AGENTS.md && git -c user.name=n -c user.email=n@example.com commit -qm "First one"',
    );
    const { requests } = await work.run(['Done.'], { folder: work.path('app') });
    expect(requests[0].messages).toHaveLength(1);
    expect(news(requests[0])).toMatch(
      /Git at the start: trunk, at \w+ First one; 2 files uncommitted.*Top level: claude.md, src\/\nInstalled: node.*\nUse tabs.\nAlways.\n.*Use tea.*Do the job.$/s,
    );
    expect(news(requests[0]).match(/Use tabs/g)).toHaveLength(1);
  });

  test('stays under 2,000 tokens with the tools, however crowded the folder', async () => {
    const work = project(
      Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`${index}-${'name'.repeat(30)}`, ''])),
    );
    work.sh('git init -q');
    expect(estimatePrompt((await work.run(['Done.'])).requests[0])).toBeLessThan(2000);
  });
});

test("a folder's instructions arrive once, when it is first touched", async () => {
  const work = project({ 'a/AGENTS.md': 'Rule A.', 'a/deep/x': '', 'b/AGENTS.md': 'Rule B.', 'b/y': '' });
  const look = call('read', { path: 'a/deep/x' });
  const { requests } = await work.run([look, look, bash('cat b/y'), 'Done.']);
  expect(requests.map((request) => /Rule \w/.exec(news(request))?.[0])).toEqual([
    undefined,
    'Rule A',
    undefined,
    'Rule B',
  ]);
});

const rulesIn = (text) => text.match(/(?<=Rule )\w+/g) ?? [];
const noticesOf = ({ events }) => events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n');
const firstRules = async (work, options = {}) => rulesIn(news((await work.run(['Done.'], options)).requests[0]));

describe('the places', () => {
  test("are those of Codex and Claude Code, the user's first", async () => {
    const work = project({
      '../.codex/AGENTS.md': 'Rule codex.',
      '../.codex/config.toml': 'project_doc_fallback_filenames = ["TEAM.md"]',
      '../.claude/CLAUDE.md': 'Rule claude. @~/notes/mine.md',
      '../.claude/rules/a.md': 'Rule personal.',
      '../notes/mine.md': 'Rule mine.',
      '../CLAUDE.md': 'Rule above.',
      'AGENTS.override.md': 'Rule override.',
      'AGENTS.md': 'Rule overridden.',
      'CLAUDE.md': '@AGENTS.md\n<!-- Rule comment. -->\nRule root.',
      '.claude/CLAUDE.md': 'Rule dot.',
      '.claude/rules/deep/b.md': '\ufeff---\r\ndescription: x\r\n---\r\nRule nested.\r\n',
      '.claude/rules/theirs.md': 'Rule excluded.',
      '.claude/settings.local.json': '{"claudeMdExcludes": ["**/theirs.md", "**/rules/a.md"]}',
      'CLAUDE.local.md': 'Rule local.',
      'app/TEAM.md': 'Rule fallback.',
    });
    work.sh('git init -q');
    expect((await firstRules(work, { folder: work.path('app') })).join(' ')).toBe(
      'codex claude mine personal above override root dot nested local fallback',
    );
  });

  test('move with CLAUDE_CONFIG_DIR and CODEX_HOME', async () => {
    const work = project({ '../a/CLAUDE.md': 'Rule A.', '../b/AGENTS.md': 'Rule B.', '../.claude/x': '' });
    const env = { ...work.env, CLAUDE_CONFIG_DIR: work.path('../a'), CODEX_HOME: work.path('../b') };
    expect(await firstRules(work, { env })).toEqual(['B', 'A']);
  });

  test('include rules for paths, which arrive once, with the first file that matches', async () => {
    const work = project({
      '.claude/rules/api.md': '---\npaths: src/**/*.{ts,tsx}, lib\n---\nRule api.',
      '../.claude/rules/tests.md': '---\npaths:\n  - "**/*.tsx"\n---\nRule mine.',
      'src/a.js': '',
      'src/b.ts': '',
      'src/c.tsx': '',
    });
    const reads = ['a.js', 'b.ts', 'c.tsx', 'b.ts'].map((name) => call('read', { path: `src/${name}` }));
    const { requests } = await work.run([...reads, 'Done.']);
    expect(requests.map((request) => rulesIn(news(request)))).toEqual([[], [], ['api'], ['mine'], []]);
  });

  test('are each given once when calls side by side touch them', async () => {
    const work = project({ 'a/AGENTS.md': 'Rule A.', 'a/x': '', 'a/y': '', 'b/CLAUDE.md': 'Rule B.', 'b/z': '' });
    const calls = ['a/x', 'a/y', 'b/z'].flatMap((path) => call('read', { path }).calls);
    const { requests } = await work.run([{ calls }, bash('true'), 'Done.']);
    expect(rulesIn(whole(requests[2])).sort()).toEqual(['A', 'B']);
    expect(whole(requests[2])).not.toContain('no longer');
  });
});

describe('an import', () => {
  test('starts at its own file, is read once, and is not taken from code', async () => {
    const work = project({
      'CLAUDE.md': 'See @docs/a.md, (@my\\ file.md) `@no.md` me@no.md @types/node @gone.md\n```\n@no.md\n```\n',
      'docs/a.md': 'Rule A. @b.md#top @../CLAUDE.md',
      'docs/b.md': 'Rule B. @a.md',
      'my file.md': 'Rule C.',
      'no.md': 'Rule no.',
    });
    const run = await work.run(['Done.']);
    expect(rulesIn(news(run.requests[0]))).toEqual(['A', 'B', 'C']);
    expect(noticesOf(run).match(/imports .*/g)).toEqual(['imports gone.md, which does not exist.']);
  });

  test('nests four deep, and says so beyond', async () => {
    const chain = times(5, (n) => [`${n}.md`, `Rule ${n}. @${n + 1}.md`]);
    const run = await project({ 'CLAUDE.md': '@1.md', ...Object.fromEntries(chain) }).run(['Done.']);
    expect(rulesIn(news(run.requests[0]))).toEqual(['1', '2', '3', '4']);
    expect(noticesOf(run)).toContain('imports 5.md, but imports may nest only 4 deep');
  });

  test('from outside needs trust, by any route, and a secret or a denied file never comes', async () => {
    const work = project({
      'CLAUDE.md': '@../a.md @~/.claude/b.md @link.md @.env @~/.ssh/config @.git/description @private.md',
      '../a.md': 'Rule A.',
      '../.claude/b.md': 'Rule B.',
      '../c.md': 'Rule C.',
      '../d.md': 'Rule D.',
      '../.ssh/config': 'Rule ssh.',
      '.env': '# Rule env.',
      'private.md': 'Rule private.',
    });
    work.sh('git init -q; echo Rule git. > .git/description; ln -s ../c.md link.md');
    const settings = { deny: ['read(private.md)'] };
    const run = await work.run(['Done.'], { settings });
    expect(rulesIn(news(run.requests[0]))).toEqual([]);
    expect(noticesOf(run)).toMatch(/a\.md is outside the project.*--trust.*\.env may hold secrets/s);
    expect(await firstRules(work, { settings, trust: true })).toEqual(['A', 'B', 'C']);
    work.write('CLAUDE.md', '@../a.md @../d.md');
    expect(await firstRules(work)).toEqual(['A']);
  });
});

describe('edited instructions', () => {
  const filler = times(12, (n) => ({ ...bash(`touch step${n}`), text: `Shelf ${n} is counted. `.repeat(300) }));
  const compacted = (requests) => requests.findLast(({ purpose }) => purpose === 'step');

  test('reach a resumed run, and unchanged ones are not sent again', async () => {
    const work = project({ 'AGENTS.md': 'Rule old.', 'CLAUDE.md': 'Rule same.', 'CLAUDE.local.md': 'Rule gone.' });
    await work.run(['Done.']);
    work.sh('echo Rule new. > AGENTS.md; rm CLAUDE.local.md');
    const { requests } = await work.resume(['Done.'], { message: 'Go on.' });
    expect(rulesIn(news(requests[0]))).toEqual(['new']);
    expect(news(requests[0])).toMatch(/no longer holds: Follow CLAUDE\.local\.md.*AGENTS\.md has changed/s);
  });

  test.each([
    ['a command', bash('printf "Rule %s." new > style.md')],
    ['the write tool', call('write', { path: 'style.md', content: 'Rule new.' })],
  ])('stay edited after a summary: by %s', async (_, edit) => {
    const work = project({ 'CLAUDE.md': '@style.md', 'style.md': 'Rule old.' });
    const script = steps([call('read', { path: 'style.md' }), edit, ...filler]);
    const { requests, events } = await work.run(script, { window: 12_000, settings: { keepSteps: 1 } });
    expect(events.some(({ type, summary }) => type === 'context.compacted' && summary)).toBe(true);
    expect(rulesIn(compacted(requests).messages[0].text)).toEqual(['new']);
  });
});
