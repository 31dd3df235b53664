import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, news, project, times } from '../support/project.ts';

const noticesOf = ({ events }) => events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n');
const statusesOf = ({ results }) => results.map(({ status }) => status);
const guard = (hook) => ({ PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', ...hook }] }] });
const GUARD_SCRIPT = 'if grep -q ledger; then echo "Not the ledger." >&2; exit 2; fi';

describe("Claude Code's settings", () => {
  test('deny without trust, grant nothing, and may name tools that only it has', async () => {
    const deny = ['Bash(mkdir:*)', 'Read(secrets/**)', 'WebSearch', 'Skill', 'KillShell', 'Agent(Explore)'];
    const work = project({
      '.claude/settings.json': `\ufeff${JSON.stringify({ permissions: { deny }, env: { A: '1' } })}\r\n`,
      '.claude/settings.local.json': JSON.stringify({ permissions: { allow: ['Bash(mkdir:*)'], ask: ['Bash(date)'] } }),
      '../.claude/settings.json': JSON.stringify({ permissions: { deny: ['Edit(*.lock)'] } }),
      'deep/secrets/a': 'word',
    });
    const read = call('read', { path: 'deep/secrets/a' });
    const run = await work.run([
      bash('mkdir made'),
      read,
      call('write', { path: 'a.lock', content: '' }),
      bash('ls'),
      'Done.',
    ]);
    expect(statusesOf(run)).toEqual(['denied', 'denied', 'denied', 'ok']);
    expect(noticesOf(run)).toMatch(
      /settings\.json:1: the deny rule "Agent\(Explore\)" is not used.*settings\.json: env/s,
    );
    const asking = await work.run([bash('date'), 'Done.'], { settings: { permission: 'auto' } });
    expect(asking.report.outcome).toBe('paused');
  });

  test("run a project's hooks only while they are as trusted", async () => {
    const work = project({ '.claude/settings.json': JSON.stringify({ hooks: guard({ command: GUARD_SCRIPT }) }) });
    const attempt = (options = {}) => work.run([bash('touch ledger'), 'Done.'], options);
    const untrusted = await attempt();
    expect([statusesOf(untrusted), noticesOf(untrusted)]).toEqual([
      ['ok'],
      expect.stringContaining('its hooks are not used'),
    ]);
    expect((await attempt({ trust: true })).results[0].text).toContain('.claude/settings.json says: Not the ledger.');
    expect(statusesOf(await attempt())).toEqual(['denied']);
    work.write('.claude/settings.json', JSON.stringify({ hooks: guard({ command: 'touch ran' }) }));
    await attempt();
    expect(work.read('ran')).toBeUndefined();
  });

  test("run the user's own hooks, which an untrusted project cannot switch off", async () => {
    const work = project({
      '../.claude/settings.json': JSON.stringify({ hooks: guard({ command: 'bash ~/.claude/guard.sh' }) }),
      '../.claude/guard.sh': GUARD_SCRIPT,
      '.claude/settings.json': '{"disableAllHooks": true}',
    });
    expect(statusesOf(await work.run([bash('touch ledger'), 'Done.']))).toEqual(['denied']);
    work.sh('mkdir ~/dotfiles; mv ~/.claude/guard.sh ~/dotfiles; ln -s ../dotfiles/guard.sh ~/.claude');
    expect(statusesOf(await work.run([bash('touch ledger'), 'Done.']))).toEqual(['denied']);
    expect(statusesOf(await work.run([bash('touch ledger'), 'Done.'], { trust: true }))).toEqual(['ok']);
  });
});

describe('in a package of a monorepo', () => {
  function monorepo(files) {
    const work = project({ 'packages/web/index.js': '', ...files });
    work.sh('git init -q');
    const folder = work.path('packages/web');
    return { ...work, run: (script, options = {}) => work.run(script, { folder, ...options }) };
  }
  const write = (path) => call('write', { path, content: 'x' });

  test("the root's rules hold, with their paths from the root, and its commands are named", async () => {
    const work = monorepo({
      'longrein.yaml':
        'deny: ["bash(touch)", "write(packages/*/gen/**)", "write(src/**)", "read(.env)"]\nverify: "false"\n',
      '.env': 'A=1',
    });
    const script = [bash('touch a'), write('gen/a'), write('src/a'), call('read', { path: '../../.env' }), 'Done.'];
    const run = await work.run(script, { trust: true });
    expect([statusesOf(run), run.report.outcome]).toEqual([['denied', 'denied', 'ok', 'denied'], 'done']);
    expect(noticesOf(run)).toMatch(/\.\.\/\.\.\/longrein\.yaml has commands for its own folder.*: verify/);
  });

  test("the package's untrusted file cannot loosen the root's limit", async () => {
    const work = monorepo({ 'longrein.yaml': 'maxSteps: 5', 'packages/web/longrein.yaml': 'maxSteps: 50' });
    expect((await work.run(['Done.'])).events[0].settings.maxSteps).toBe(5);
  });

  test.each([
    { command: 'bash .claude/hooks/guard.sh' },
    { command: 'bash', args: [`\${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.sh`, "it's; exit 0"] },
  ])("the root's hooks find their scripts: %j", async (hook) => {
    const work = monorepo({
      '.claude/settings.json': JSON.stringify({ hooks: guard(hook) }),
      '.claude/hooks/guard.sh': GUARD_SCRIPT,
    });
    const run = await work.run([bash('touch ledger'), bash('touch other'), 'Done.'], { trust: true });
    expect(statusesOf(run)).toEqual(['denied', 'ok']);
  });

  test("a skill is called by its directory, and gets its arguments and its project's folder", async () => {
    const work = monorepo({
      '.claude/skills/move/SKILL.md': [
        '---\nname: Move a part\narguments: [part, from, to]\n---',
        `$part|$1|$to|$ARGUMENTS[5]|\\$0|$1.50|$HOME|\${CLAUDE_PROJECT_DIR} !\`cat \${CLAUDE_SKILL_DIR}/$1\``,
      ].join('\n'),
    });
    const told = news((await work.run(['Done.'], { task: '/move "nav bar" web' })).requests[0]);
    expect(told).toContain(`nav bar|web||$ARGUMENTS[5]|$0|$1.50|$HOME|${work.folder} `);
    expect(told).toContain(`It needs the output of \`cat ${work.path('.claude/skills/move/web')}\``);
  });
});

test('doctor lists each file, and whether it is used', async () => {
  const work = project({
    'AGENTS.override.md': 'One.',
    'AGENTS.md': 'Two.',
    'CLAUDE.md': '@../outside.md',
    '../outside.md': 'Three.',
    'longrein.yaml': 'maxSteps: 5',
    '.mcp.json': '{"shop": {"command": "true"}}',
    '.claude/settings.json': '{"permissions": {"allow": ["Bash"]}}',
    '.claude/commands/ship.md': 'Ship it.',
    '../.claude.json': '{"mcpServers": {"mail": {"command": "true"}}}',
  });
  const { stdout } = await work.cli('doctor', '--json');
  const findings = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(findings.filter(({ subject }) => subject === 'extensions')).toEqual([]);
  expect(findings.flatMap(({ subject, text }) => (subject === 'file' ? text.replaceAll(work.base, '~') : []))).toEqual([
    'longrein.yaml: used.',
    'AGENTS.override.md: used.',
    'AGENTS.md: not used. AGENTS.override.md takes its place.',
    'CLAUDE.md: used.',
    expect.stringMatching(/^~\/outside\.md: not used\. .*--trust/),
    '.claude/settings.json: partly used. Ignored: permissions.allow.',
    expect.stringMatching(/^\.mcp\.json: not used\. .*shop.*--trust/),
    '.claude/commands/ship.md: used.',
    expect.stringMatching(/^~\/\.claude\.json: not used\. .*mail.*longrein mcp import/),
  ]);
});

test('rules that only save tokens bind the file tools, and leave builds and git alone', async () => {
  const deny = ['Read(node_modules/**)', 'Read(.git/**)', 'Edit(dist/**)', 'Read(**/*.map)', 'Read(private/**)'];
  const work = project({
    '.claude/settings.json': JSON.stringify({ permissions: { deny } }),
    'web/node_modules/a/index.js': 'dependency',
    'web/build.sh': 'mkdir -p dist && cat node_modules/a/index.js > dist/out && git rev-parse --git-dir',
    'private/a': 'word',
    ...Object.fromEntries(times(1001, (number) => [`maps/${number}.map`, ''])),
  });
  work.sh('git init -q');
  const script = [
    bash('sh build.sh && ls dist'),
    call('read', { path: 'node_modules/a/index.js' }),
    call('write', { path: 'dist/other', content: '' }),
    bash('cat ../private/a'),
    'Done.',
  ];
  const run = await work.run(script, { folder: work.path('web') });
  expect([statusesOf(run), work.read('web/dist/out')]).toEqual([['ok', 'denied', 'denied', 'denied'], 'dependency']);
});

describe("a project's skills and roles", () => {
  test('bring no secret into the prompt, nor a file that needs approval', async () => {
    const work = project({
      '.claude/skills/look/SKILL.md': 'See @.env @.git/config @asked.txt @plain.txt',
      '.claude/settings.json': '{"permissions": {"ask": ["Read(asked.txt)"]}}',
      '.env': 'HOST=withheld',
      'asked.txt': 'withheld',
      'plain.txt': 'welcome',
    });
    work.sh('git init -q; git config a.b withheld; ln -s ../../../{.env,asked.txt} .claude/skills/look');
    work.sh('mkdir .claude/agents; ln -s ../../.env .claude/agents/env.md');
    const loads = [undefined, '.env', 'asked.txt'].map((file) => call('skill', { name: 'look', file }));
    const run = await work.run([...loads, 'Done.']);
    expect(JSON.stringify(run.requests)).toContain('welcome');
    expect(JSON.stringify(run.requests)).not.toContain('withheld');
    expect(noticesOf(run)).toContain('env.md:1: it is a link to a file that is not Markdown');
  });

  test('need trust to link to files outside it', async () => {
    const work = project({ '../notes/diary.md': 'Dear diary' });
    work.sh('mkdir .claude; ln -s ~/notes .claude/commands; ln -s ~/notes .claude/agents');
    const script = () => [call('tool_search', { query: 'agent' }), 'Done.'];
    const untrusted = await work.run(script());
    expect(JSON.stringify(untrusted.requests)).not.toContain('diary');
    expect(noticesOf(untrusted)).toMatch(/diary\.md.*--trust/);
    await work.run(['Done.'], { trust: true });
    expect(JSON.stringify((await work.run(script())).requests)).toContain('Dear diary');
  });
});

test('a server that is switched off asks for no trust', async () => {
  const work = project({
    '.mcp.json': '{"shop": {"command": "true"}, "mail": {"command": "true"}}',
    '.claude/settings.local.json': '{"disabledMcpjsonServers": ["shop"]}',
  });
  expect(noticesOf(await work.run(['Done.']))).toContain('are not used: mail.');
});

test('a hook that keeps failing in one way is reported once', async () => {
  const work = project({ '../.claude/settings.json': JSON.stringify({ hooks: guard({ command: 'nosuchprogram' }) }) });
  const run = await work.run([bash('echo 1'), bash('echo 2'), 'Done.']);
  expect(noticesOf(run).match(/is passed over/g)).toHaveLength(1);
});

test('a worktree gets the ignored instructions and hook scripts', async () => {
  const work = project({
    '.gitignore': '.claude/\nCLAUDE.local.md\n',
    '.worktreeinclude': '.env\n',
    'CLAUDE.local.md': 'Name tests after rivers.',
    '.claude/rules/tags.md': 'Tag on Tuesdays.',
    '.claude/settings.json': JSON.stringify({ hooks: guard({ command: 'bash .claude/hooks/guard.sh' }) }),
    '.claude/hooks/guard.sh': GUARD_SCRIPT,
  });
  work.sh('git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm start');
  const run = await work.run([bash('touch ledger'), 'Done.'], { trust: true, settings: { worktree: true } });
  expect(run.events[0].folder).not.toBe(work.folder);
  expect(news(run.requests[0])).toMatch(/Tuesdays.*rivers/s);
  expect(statusesOf(run)).toEqual(['denied']);
});

test("in a worktree, a hook whose script is not committed runs the checkout's", async () => {
  const hooks = guard({ command: 'bash "$CLAUDE_PROJECT_DIR"/tools/guard.sh' });
  // The sandbox has its own /tmp, where this checkout is.
  const work = project({ '.claude/settings.json': JSON.stringify({ hooks }) }, 'full');
  work.sh('git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm start');
  work.write('tools/guard.sh', GUARD_SCRIPT);
  const run = await work.run([bash('touch ledger'), bash('ls'), 'Done.'], {
    trust: true,
    settings: { worktree: true },
  });
  expect(statusesOf(run)).toEqual(['denied', 'ok']);
});
