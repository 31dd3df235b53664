import { describe, expect, test } from 'vitest';
import { parseRules, restrictingRule } from '../../../src/core/rules.ts';
import { withServices } from '../../../src/core/services.ts';
import { restrictsTool } from '../../../src/core/tool-rules.ts';
import { decidePermission } from '../../../src/features/permissions/decide.ts';
import { correctMcpTypos } from '../../../src/features/permissions/mcp-typos.ts';
import { call } from '../../../src/testing.ts';
import { createRestrictedPathMatcher } from '../../../src/workspace/files/path-rules.ts';
import { isHostRestricted } from '../../../src/workspace/sandbox/hosts.ts';
import { bash, project, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const patternOf = (text) => parseRules([restrictingRule.parse(text)])[0].pattern;

/** Whether the rule catches the command, which must be the same for deny and ask. */
async function catches(text, command, root = '/work') {
  const workspace = { root, env: { HOME: '/home/u' }, access: () => 'rw' };
  const call = { tool: { name: 'bash', target: 'command' }, input: { command }, readOnly: false };
  const caught = [];
  for (const list of ['deny', 'ask']) {
    const policy = { mode: 'auto', allow: [], ask: [], deny: [], grants: new Set() };
    policy[list] = parseRules([restrictingRule.parse(text)]);
    caught.push((await decidePermission(call, policy, workspace)).decision === list);
  }
  expect(caught[1]).toBe(caught[0]);
  return caught[0];
}

async function expectCatching(rule, caught, free, root) {
  const found = [];
  for (const command of [...caught, ...free]) if (await catches(rule, command, root)) found.push(command);
  expect(found).toEqual(caught);
}

test.each([
  [
    'Bash(git push:*)',
    ['git --git-dir x push', '/bin/git -c a=b push', 'git -c alias.p=push p', 'git pu{sh,}', 'echo push | xargs git'],
    ['git stash push', 'git commit -m push', 'git pushed'],
  ],
  ['BASH (Git Push)', ['git push'], ['git pull']],
  ['bash("git push")', ['git push'], ['git pull']],
  ['bash(/usr/bin/git push)', ['git push'], ['git pull']],
  [
    'bash(git push --force)',
    ['git push origin main --force', 'git -C . push -uf'],
    ['git push', 'git push --force-with-lease'],
  ],
  ['bash(git push origin main)', ['git push -u origin main', 'git push origin "$B"'], ['git push origin topic']],
  ['bash(git * main)', ['git -C . merge main --ff-only'], ['git merge topic']],
  ['bash(rm -rf)', ['rm -fr a', 'rm a -R --force', 'find . -exec rm -r -f {} +'], ['rm a', 'rm -f a']],
  ['bash(rm -rf /)', ['rm -fr a /'], ['rm -rf build', 'rm "$file"']],
  ['bash(rm.*)', ['rm a'], ['ls']],
  ['bash(npm run test:*)', ['npm run test:unit', 'npm --prefix a run-script test'], ['npm run build']],
  ['bash(pip install)', ['python3 -m pip install a', 'uv run pip3 -q install a'], ['pip list']],
  ['bash(./deploy.sh)', ['bash deploy.sh', '/work/deploy.sh now'], ['cat deploy.sh']],
  ['bash(CI=1 npm publish)', ['CI=1 npm publish'], ['npm test']],
  ['bash(git commit -m "a b")', ["git commit -am 'a b'"], ['git commit -m c']],
  ['bash(kubectl delete)', ['kubectl -n prod delete pod a'], ['kubectl get delete']],
  ['bash(*)', ['ls'], []],
  [
    'Edit(/src/**)',
    ['touch src/a', 'cd src && echo > a', 'cp a src', 'sed -i s/a/b/ src/a'],
    ['cp src/a b', 'sed s/a/b/ src/a'],
  ],
  [
    'WebFetch(domain:example.com)',
    ['curl -s https://API.example.com/a', 'git clone git@example.com:a'],
    ['curl example.org'],
  ],
])('%s catches %j, and not %j', (rule, caught, free) => expectCatching(rule, caught, free));

test('a rule for reading catches the commands that name the file', async () => {
  const { folder } = project({ 'app/.env': '' });
  const caught = ['cat app/.env', 'cd app; wc < .env', 'node --env-file=app/.env a'];
  await expectCatching('Read(./.env)', caught, ['echo app/.env', 'grep .env notes'], folder);
});

test.each([
  ['read(./.env)', ['/work/a/.env', '/work/.ENV'], ['/work/.env.example']],
  ['read(*.pem)', ['/work/a/b.pem', '/other/b.pem'], ['/other/b.pem.txt']],
  ['Read(//etc/hosts)', ['/etc/hosts'], ['/etc/host']],
  ['read($HOME/notes/)', ['/home/u/notes/a'], ['/work/notes/a']],
  ['read(../beside/**)', ['/beside/a'], ['/work/beside/a']],
  ['read(secrets/**)', ['/work/secrets', '/work/secrets/a/b'], ['/work/secrets2']],
  ['Grep(src/**.ts)', ['/work/src/a.ts', '/work/src/a/b.ts'], ['/work/src/a.js']],
  ['write(app/(shop)/[id])', ['/work/app/(shop)/[id]/page.tsx'], ['/work/app/a']],
  ['MultiEdit("*.{pem,key}")', ['/work/a/.b.key'], ['/work/a.txt']],
])('%s is for %j, and not for %j', (rule, named, others) => {
  const isNamed = createRestrictedPathMatcher({ root: '/work', env: { HOME: '/home/u' } }, [patternOf(rule)]);
  expect([...named, ...others].filter(isNamed)).toEqual(named);
});

test.each([
  ['host(HTTPS://Example.com./)', ['example.com:80', 'a.example.com:443'], ['notexample.com:443']],
  ['host(.example.com:8080)', ['a.example.com:8080'], ['a.example.com:80']],
  ['host(bücher.example)', ['xn--bcher-kva.example:443'], ['example:443']],
  ['host(localhost:5432)', ['127.0.0.1:5432', '[::1]:5432', '0x7f.1:5432'], ['127.0.0.1:80']],
  ['host(10.*)', ['10.1.2.3:80'], ['110.1.2.3:80']],
  ['host(NPM)', ['registry.npmjs.org:443'], ['pypi.org:443']],
])('%s is for %j, and not for %j', (rule, named, others) => {
  const isNamed = (target) =>
    isHostRestricted([patternOf(rule)], target.replace(/:\d+$/, ''), Number(target.split(':').pop()));
  expect([...named, ...others].filter(isNamed)).toEqual(named);
});

test.each([
  ['webfetch', ['fetch']],
  ['Task', ['agent']],
  ['Edit', ['edit', 'write']],
  ['Read', ['read', 'grep']],
  ['mcp__My-Shop', ['mcp__my_shop__buy']],
])('%s is for the tools %j', (rule, named) => {
  const tools = ['fetch', 'agent', 'edit', 'write', 'read', 'grep', 'mcp__my_shop__buy', 'mcp__my_shop2__buy'];
  expect(tools.filter((tool) => restrictsTool(rule, tool))).toEqual(named);
});

test("a slip in the name of a server's tool is read as that tool, unless the server has one of that name", async () => {
  const tools = [{ name: 'mcp__s__get_item' }, { name: 'mcp__s__get_items' }];
  const host = withServices({}, { catalog: { discover: async () => ({ tools }) } });
  const rules = await correctMcpTypos(parseRules(['mcp__s__get_iten', 'mcp__s__get_items']), 'mcp__s__get_item', host);
  expect(rules.map(({ pattern }) => pattern)).toEqual(['mcp__s__get_item', 'mcp__s__get_items']);
});

test.each([
  ['bash(curl * | sh)', 'one command'],
  ['bash(^git push)', 'regular expression'],
  ['bash(git {push,pull})', 'one rule for each'],
  ['bash(rm), bash(mv)', 'several rules'],
  ['Bash(command:rm *)', 'leave "command:" out'],
  ['read( )', 'names nothing'],
  ['read(.env, *.pem)', 'several paths'],
  ['read(!src)', 'exception'],
  ['write(src\\a)', 'with /'],
  ['host(github.com/org)', 'whole host'],
  ['host(10.0.0.0/8)', 'address range'],
  ['Agent(Explore)', "a tool's name"],
])('%s is refused: %s', (rule, reason) => {
  expect(restrictingRule.safeParse(rule).error.issues[0].message).toContain(reason);
});

test('a name that is no tool of the run is refused, and an absent server is mentioned', async () => {
  const work = project();
  work.write('../.config/longrein/mcp.json', '{"mcpServers": {"shop": {"command": "true"}}}');
  const start = (settings) => work.run(['Done.'], { settings });
  await expect(start({ deny: ['bsah'] })).rejects.toThrow('Did you mean bash?');
  await expect(start({ ask: ['rm'] })).rejects.toThrow('bash(rm)');
  await expect(start({ deny: ['tool_call'] })).rejects.toThrow('matches no tool');
  for (const slip of ['shop', 'mcp__shpo__*']) await expect(start({ deny: [slip] })).rejects.toThrow('mcp__shop__NAME');
  const { events } = await start({ deny: ['mcp__shop', 'WebFetch', 'mcp__elsewhere__*'] });
  expect(events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n')).toMatch(
    /no MCP server "elsewhere"/,
  );
});

test('a search leaves out what must be asked for', async () => {
  const work = project({ 'a/key.pem': 'word', other: 'word' }, 'auto');
  const script = steps([call('grep', { pattern: 'word' }), call('read', { path: 'a/key.pem' })]);
  const { results, report } = await work.run(script, { settings: { ask: ['read(*.pem)'] } });
  expect([results[0].text, report.outcome]).toEqual(['other:1:word', 'paused']);
});

describe.skipIf(noSandbox)('in the sandbox, a glob binds a script too', () => {
  test('which can read nothing that it names, in any folder', async () => {
    const work = project(
      { 'a/b/key.pem': 'word1', 'a/.env': 'word2', other: 'word3', s: 'grep -rhs word[0-9] .' },
      'auto',
    );
    const { results } = await work.run(steps([bash('sh s; true')]), {
      settings: { deny: ['read(*.pem)', 'Read(./.env)'] },
    });
    expect(results[0].text.trim()).toBe('word3');
  });

  test('which can neither change such a file nor leave a new one', async () => {
    const work = project(
      { 'a/old.lock': 'old', s: 'mkdir dist; for f in a/old.lock new.lock dist/a free; do echo new > $f; done' },
      'auto',
    );
    const { results, events } = await work.run(steps([bash('sh s')]), {
      settings: { deny: ['write(*.lock)', 'write(dist/**)'] },
    });
    expect(['a/old.lock', 'new.lock', 'dist/a', 'free'].map((name) => work.read(name))).toEqual([
      'old',
      undefined,
      undefined,
      'new\n',
    ]);
    expect(results[0].text).toContain('Removed again: new.lock, dist');
    const [, keptAt] = /new\.lock to (\S+),/.exec(events.map(({ text }) => text).join('\n'));
    expect(work.read(keptAt)).toBe('new\n');
  });
});
