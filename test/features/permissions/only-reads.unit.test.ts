import { describe, expect, test } from 'vitest';
import { parseRules } from '../../../src/core/rules.ts';
import { decidePermission } from '../../../src/features/permissions/decide.ts';
import { describeGrants, formatGrant } from '../../../src/features/permissions/grants.ts';
import { project } from '../../support/project.ts';

/** A repository with no sandbox around it, where the decision is the only guard. No command is run. */
function repository(files = {}) {
  const work = project({ 'a.txt': '', 'src/b.ts': '', '.env': 'A=1', '../outside': '', '../.ssh/id': '', ...files });
  work.sh('git init -q; mkdir links; ln -s ../../outside links/out; ln -s ../../.ssh links/keys');
  const workspace = {
    root: work.folder,
    env: work.env,
    worktreesDir: `${work.home}/annex`,
    access: (path) => (path.includes('/.ssh') ? 'hidden' : path.startsWith(work.folder) ? 'rw' : 'ro'),
    needsApprovalToRead: () => false,
  };
  const decide = (command, { allow = [], ask = [], deny = [], grants = [], ...more } = {}) =>
    decidePermission(
      { tool: { name: 'bash', target: 'command' }, input: { command }, readOnly: false },
      {
        mode: 'ask',
        allow: parseRules(allow),
        ask: parseRules(ask),
        deny: parseRules(deny),
        grants: new Set(grants),
        shellVariables: [],
        ...more,
      },
      workspace,
    );
  /** The commands that run without a question. */
  async function free(commands, policy = {}) {
    const rulings = await Promise.all(commands.map((command) => decide(command, policy)));
    return commands.filter((_, index) => rulings[index].decision === 'allow');
  }
  return { work, decide, free };
}

describe('in the mode ask', () => {
  test('a command that only reads the workspace needs no approval', async () => {
    const commands = [
      'ls -la',
      'pwd; echo "a b" && cat a.txt',
      'cat src/*.ts | wc -l',
      "grep -rn 'foo$' src --include='*.ts' | sort -k2,2n | uniq -c | head -n 20",
      'grep -E "^a|b$" a.txt',
      "find . -name '*.ts' -not -path './node_modules/*' 2>/dev/null",
      "sed -n '1,20p' a.txt",
      'rg -n --glob "*.ts" /api/users src',
      'rg foo',
      'cd src && ls .',
      'git status --short',
      'git --no-pager log --oneline -5 2>&1 | cat',
      'git diff HEAD~1 -- src',
      'git branch -a',
      'wc -l < a.txt',
    ];
    expect(await repository().free(commands)).toEqual(commands);
  });

  test('one that writes, runs a program or cannot be told from its text asks', async () => {
    const commands = [
      ...[
        'ls > list',
        'ls >> list',
        'ls >5',
        'ls >& list',
        'ls &> list',
        'ls >| list',
        'cat a.txt | tee b',
        'ls; rm a',
      ],
      ...['find . -delete', 'find . -exec touch x ;', 'find . -fprint x', 'sed -i 1d a.txt', "sed -n 'w x' a.txt"],
      ...['sort -o x a.txt', 'sort -ro x a.txt', 'sort --out=x a.txt', 'sort -t -- -o x', 'uniq a.txt x', 'tree -o x'],
      ...[
        'rg --pre touch a',
        'git -c core.pager=x log',
        'git diff --output=x',
        'git diff --ext-diff',
        'git grep -Ox a',
      ],
      ...['uniq -- a.txt -c', 'uniq a.txt \r\n'],
      ...['git branch new', 'git branch -D old', 'git tag v1', 'git stash', 'date -s now', 'printf -v PATH .'],
      ...['PATH=. ls', 'PATH=.; ls', 'GIT_EXTERNAL_DIFF=x git diff', 'export A=1', './ls', 'env ls', 'bash -c ls'],
      ...[
        'cat $F',
        'cat "$F"',
        'ls $(touch x)',
        'ls `touch x`',
        "cat $'a'",
        'sort {-o,x}',
        'ls() { ls; }; ls',
        'sort *',
      ],
    ];
    expect(await repository({ '-ox': '' }).free(commands)).toEqual([]);
  });

  test('one that reads credentials or outside the workspace asks', async () => {
    const commands = [
      ...[
        'cat ../outside',
        'cat ~/.ssh/id',
        'ls ~',
        'cat < ../outside',
        'cd .. && cat outside',
        'cd; ls',
        'cat ~root/x',
      ],
      ...['cat links/out', 'cat links/*', 'cat l*/o?t', 'cat links/keys/../outside', 'grep -R a .', 'diff links src'],
      ...[
        'grep -r A .',
        'grep -r A',
        'rg --hidden A',
        'cat .env',
        'cat .e*',
        'git show HEAD:.env',
        'grep -f../outside a.txt',
        'grep -r a ..',
        'jq -n env',
      ],
      ...['git diff ../outside a.txt', 'cat /proc/self/environ', 'env', 'cat ../out""side', 'cat ..\\/outside'],
    ];
    expect(await repository().free(commands)).toEqual([]);
  });

  test('a search that could find a file of secrets asks, wherever its options stand', async () => {
    const safe = ['grep -rn -A 3 A src', 'grep -r A --exclude-dir links src', 'git grep A src', 'echo src/*'];
    const others = [
      ...['grep -rn A --exclude-dir src', 'grep -r -A 3 src', 'grep -r -eA . src', 'grep -r --regexp=A . src'],
      ...['rg --hidden A -g src', 'git grep --untracked A', 'git grep A', 'echo ~/.ssh/*', 'echo ../*'],
    ];
    expect(await repository().free([...safe, ...others])).toEqual(safe);
  });

  test('a program that the workspace or an earlier command may have replaced asks', async () => {
    const { work, free } = repository({
      'node_modules/.bin/ls': '',
      'py/pyvenv.cfg': '',
      'py/bin/wc': '',
      'bin/head': '',
    });
    work.env.PATH = `${work.path('bin')}:${work.env.PATH}`;
    expect(await free(['ls', 'wc a.txt', 'head a.txt', 'cat a.txt', 'git status'])).toEqual([
      'cat a.txt',
      'git status',
    ]);
    expect(await free(['cat a.txt'], { shellVariables: ['PATH'] })).toEqual([]);
    work.write('src/HEAD', '');
    expect(await free(['cd src; git log'])).toEqual([]);
    work.sh('git config core.fsmonitor ./watch');
    expect(await free(['git status'])).toEqual([]);
  });

  test('rules still ask, and no search goes round one', async () => {
    const { free } = repository();
    expect(await free(['git log', 'ls'], { ask: ['bash(git log)'] })).toEqual(['ls']);
    const commands = ['cat a.txt', 'grep -r x .', 'rg x', 'git show', 'cat src/b.ts'];
    for (const kind of ['ask', 'deny'])
      expect(await free(commands, { [kind]: ['read(a.txt)'] })).toEqual(['cat src/b.ts']);
  });

  test('a redirection is judged where the shell is', async () => {
    const { work, free } = repository();
    const [commands, allow] = [
      ['echo x > a.txt', 'cd src; echo x > a.txt'],
      ['write(./a.txt)', 'write(out/**)'],
    ];
    expect(await free(commands, { allow })).toEqual(['echo x > a.txt']);
    expect(await free(['echo x > ../outside'], { allow: ['write(~/outside)'] })).toEqual([]);
    expect(await free(['echo x > out/log'], { allow, shellDir: work.path('src') })).toEqual([]);
  });
});

describe('"always"', () => {
  test('says what it covers, which is a prefix only where that is harmless', async () => {
    const { decide } = repository();
    const covers = async (command, policy = {}) => describeGrants((await decide(command, policy)).grants);
    expect(await covers('npm test -- a 2>&1 | tail -5')).toBe('commands that start with `npm test`');
    expect(await covers('npm run build > log')).toBe('commands that start with `npm run build`, any change to log');
    expect(await covers('git commit -m "a b"')).toBe('commands that start with `git commit`');
    expect(await covers('npm test', { ask: ['bash(npm)'] })).toBe('exactly `npm test`');
    for (const command of [
      'rm a',
      'sudo npm test',
      'npx cowsay',
      'python -c pass',
      'git push',
      'npm testing',
      'npm run',
    ])
      expect(await covers(command)).toBe(`exactly \`${command}\``);
  });

  test('holds for other arguments and through filters, and for nothing else', async () => {
    const { decide, free } = repository();
    const grants = (await decide('npm test')).grants.map(({ key }) => key);
    const covered = ['npm test -- b', 'cd src && npm test 2>&1 | grep -v ok | tail -20'];
    const others = [
      'npm install',
      'npm test | sh',
      'npm test > log',
      'npm test; rm a',
      'A=1 npm test',
      'npm test $(rm a)',
    ];
    expect(await free([...covered, ...others], { grants })).toEqual(covered);
    expect(await free(covered, { grants, ask: ['bash(npm test)'] })).toEqual([]);
  });

  test.each([
    ["python3 - <<'END'\nprint(1)\nEND", "python3 - <<'END'\nimport shutil\nEND"],
    ["echo 'select 1' | sqlite3 db", "echo 'drop table a' | sqlite3 db"],
    ["sqlite3 db <<< 'select 1'", "sqlite3 db <<< 'drop table a'"],
    ['sqlite3 db < a.txt', 'sqlite3 db < src/b.ts'],
    ["find . -name '*.tmp' | xargs rm", 'find . | xargs rm'],
    ['for f in *.tmp; do rm "$f"; done', 'for f in *; do rm "$f"; done'],
    ['cat <<END\nhello\nEND', 'cat < ../outside'],
    ['cd src && rm -rf *', 'rm -rf *'],
    ['cd src && rm -rf *', 'cd src | rm -rf *'],
    ['(cd src; rm -rf *)', 'rm -rf *'],
    ['rm -rf *.ts', 'cd src && rm -rf *.ts'],
    ['cd src && echo x > a.txt', 'echo x > a.txt'],
  ])('for %j does not cover %j', async (approved, other) => {
    const { decide, free } = repository();
    const grants = (await decide(approved)).grants.map(({ key }) => key);
    expect(await free([approved, other], { grants })).toEqual([approved]);
  });

  test('for one command names its directory, and holds there however the shell got to it', async () => {
    const { work, decide, free } = repository();
    const asked = (await decide('cd src && make')).grants;
    expect(describeGrants(asked)).toBe('exactly `make` in src');
    expect(asked.map(({ key }) => formatGrant(key))).toEqual(['`make` in src']);
    const policy = { grants: asked.map(({ key }) => key), shellDir: work.path('src') };
    const covered = ['make | tail -5', `cd ${work.path('src')}; make`];
    expect(await free([...covered, 'cd .. && make'], policy)).toEqual(covered);
  });

  test('for a commit holds for another message in a here-document', async () => {
    const { decide, free } = repository();
    const commit = (message) => `git commit -m "$(cat <<'END'\n${message}\nEND\n)"`;
    const grants = (await decide(commit('One'))).grants.map(({ key }) => key);
    expect(await free([commit('Two')], { grants })).toEqual([commit('Two')]);
  });

  test('that release 0.1.0 stored still covers that very command', async () => {
    const grants = ['bash ["npm","test"]'];
    expect(await repository().free(['npm test', 'npm test -- b'], { grants })).toEqual(['npm test']);
  });
});
