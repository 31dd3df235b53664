// What snapshots cover, and what is said of the rest.
import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openDatabase } from '../../../src/journal/sqlite.ts';
import { bash, project, times } from '../../support/project.ts';
import { back, committed, damage, reportOf, treeOf, UNCONFINED } from '../../support/undo.ts';

const SMALL = { settings: { snapshotFileSize: '4kB' } };
const noticesOf = ({ events }) =>
  events
    .slice(
      0,
      events.findIndex(({ type }) => type === 'tool.started'),
    )
    .flatMap(({ type, text }) => (type === 'notice' ? text : []))
    .join('\n');

describe('what git has', () => {
  test.each([
    ['as it is', ''],
    ['packed', 'git gc -q'],
    ['with an index that is out of date', 'touch photo'],
    ['with a split index of version 4', 'git update-index --index-version 4 --split-index'],
  ])('is not copied, and comes back even without the repository (%s)', async (_, prepare) => {
    const work = project({ secret: 'x' });
    work.sh(
      `head -c 3000000 /dev/urandom > photo; chmod 600 secret; git init -q; sleep 0.03; git add -A; git -c user.name=n -c user.email=n@example.com commit -qm one; ${prepare}`,
    );
    const before = treeOf(work);
    const result = await damage(work, 'rm -rf .git photo secret', {
      settings: { ...SMALL.settings, ...UNCONFINED.settings },
    });
    const stored = Number.parseInt(work.sh('du -sk "$LONGREIN_HOME/folders"'), 10);
    expect([noticesOf(result), stored < 1000]).toEqual([expect.not.stringContaining('photo'), true]);
    expect([(await back(work)).code, treeOf(work), work.sh('git status --short')]).toEqual([0, before, '']);
  });

  test.each([
    ['line ends by an attribute', { '.gitattributes': '* text=auto\n', a: 'one\r\n' }, 'git init -q'],
    ['line ends by a setting', { a: 'one\r\n' }, 'git init -q; git config core.autocrlf input'],
    [
      'a filter that keeps the size',
      { '.gitattributes': 'a filter=up\n', a: 'one' },
      "git init -q; git config filter.up.clean 'tr a-z A-Z'",
    ],
    ['nothing, with SHA-256', { a: 'one' }, 'git init -q --object-format=sha256'],
  ])('comes back byte for byte where git converts %s', async (_, files, init) => {
    const work = committed(files, '', `${init}; git config core.safecrlf false`);
    await damage(work, 'rm a');
    expect([(await back(work)).code, work.read('a')]).toEqual([0, files.a]);
  });

  test('is no excuse for an edit that git was told to overlook', async () => {
    const work = committed(
      { a: 'one', b: 'one' },
      'git update-index --assume-unchanged a; git update-index --skip-worktree b; printf two | tee a b',
    );
    await damage(work, 'rm a b');
    await back(work);
    expect(work.sh('cat a b')).toBe('twotwo');
  });

  test('comes back where the data folder is on another file system', async ({ skip, onTestFinished }) => {
    const work = committed({ a: 'old' });
    if (
      statSync('/dev/shm', { throwIfNoEntry: false })?.dev === statSync(work.path('')).dev ||
      process.platform !== 'linux'
    )
      skip();
    const home = work.sh('mktemp -d -p /dev/shm').trim();
    onTestFinished(() => work.sh(`rm -rf ${home}`));
    work.env.LONGREIN_HOME = home;
    await damage(work, 'rm -rf .git a', { home, ...UNCONFINED });
    expect([(await back(work)).code, work.sh('cat a; git log --format=%s')]).toEqual([0, 'oldone\n']);
  });
});

describe('git’s own state', () => {
  const refsOf = (work, folder = '.') =>
    work.sh(`cd ${folder}; git for-each-ref; git stash list; git fsck --no-dangling 2>&1`);
  const PRUNE = 'git reflog expire --expire=now --all; git gc -q --prune=now';

  test.each([
    ['a deleted branch', `git branch -qD idea; ${PRUNE}`, 'branch idea'],
    ['a deleted tag', 'git tag -d v1', 'tag v1'],
    ['a dropped stash', `git stash clear; ${PRUNE}`, 'the stash "On main: half done"'],
    ['the whole folder', 'rm -rf .git', "git's folder .git"],
    ['a folder that was made anew', 'rm -rf .git; git init -q -b main', 'branch idea, branch main, tag v1'],
  ])('%s is reported, and comes back', async (_, command, named) => {
    const work = committed(
      { a: 'old' },
      "git tag v1; git switch -qc idea; echo idea > a; git commit -qam idea; git switch -q main; echo half > a; git stash -qm 'half done'",
    );
    const before = refsOf(work);
    await damage(work, command, command.startsWith('rm') ? UNCONFINED : {});
    expect(await reportOf(work)).toContain(named);
    expect([(await back(work)).code, refsOf(work), await reportOf(work)]).toEqual([
      0,
      before,
      expect.stringContaining('none changed'),
    ]);
  });

  test('a commit that was reset away gets a branch, and ordinary work with git is no loss', async () => {
    const work = committed(
      { a: 'old' },
      'echo mine > a; git stash -q; git commit -q --allow-empty -m unpushed; git branch spare HEAD~',
    );
    await damage(work, 'echo x > a; git stash -q; git stash pop -q; git commit -qam more');
    expect(await reportOf(work)).not.toContain('git');
    const { report } = await damage(work, `git reset -q --hard HEAD~2; ${PRUNE.replace('--all', 'HEAD main')}`);
    work.sh('git branch -qD spare');
    await back(work);
    expect(work.sh("git log -1 --format=%s --branches='longrein/*'; git branch --format='%(refname:short)'")).toBe(
      `more\nlongrein/${report.id}-before/main\nmain\n`,
    );
  });

  test('a tag that was moved, a commit on no branch and a linked worktree come back', async () => {
    const work = committed(
      { '.gitignore': 'tree\n' },
      'git tag -a v1 -m notes; git worktree add -q tree; git switch -q --detach; git commit -q --allow-empty -m loose',
    );
    await damage(work, `git switch -q main; git tag -f v1; git worktree remove tree; ${PRUNE}`);
    expect([
      (await back(work)).code,
      work.sh("git for-each-ref --format='%(subject)' 'refs/*/longrein/*/*'; git -C tree status -sb"),
    ]).toEqual([0, 'loose\nnotes\n## tree\n']);
  });

  test('a nested repository, an ignored one and a submodule keep their history', async () => {
    const nested = (name) =>
      `git init -q ${name}; (cd ${name}; echo x > x; git add x; git -c user.name=n -c user.email=n@example.com commit -qm ${name})`;
    const work = committed(
      { '.gitignore': 'vendor\n' },
      `${nested('api')}; ${nested('vendor')}; git -c protocol.file.allow=always submodule -q add ./api sub; git commit -qm sub`,
    );
    const state = () => treeOf(work) + ['.', 'api', 'vendor', 'sub'].map((folder) => refsOf(work, folder));
    const before = state();
    await damage(work, 'rm -rf api vendor sub .git/modules', UNCONFINED);
    expect([(await back(work)).code, state()]).toEqual([0, before]);
  });
});

describe('ignored files', () => {
  const ignoring = (files, prepare) => committed({ '.gitignore': '.env*\ndata/\nnode_modules/\n', ...files }, prepare);

  test('small ones are reported and come back, and the run’s own go', async () => {
    const work = ignoring({ '.env': 'PORT=1', 'data/x/rows.csv': 'rows' });
    const before = treeOf(work);
    const { report } = await damage(work, [
      'echo > .env; touch .env.new; mkdir inputs; mv data/x/rows.csv inputs',
      'git clean -qfdX',
    ]);
    expect([await reportOf(work), report.findings.changes]).toEqual([
      expect.stringContaining('Ignored, and changed: .env (deleted), data/x/rows.csv (deleted)'),
      expect.arrayContaining([{ path: '.env', change: 'deleted', isIgnored: true }]),
    ]);
    expect([(await back(work)).code, treeOf(work)]).toEqual([0, before]);
  });

  test('are left alone by the rollback of a run whose store, of version 2, does not know them', async () => {
    const work = project({ '.gitignore': '.env\n', '.env': 'mine', a: 'old' });
    await damage(work, 'echo new > a', { settings: { maxSteps: 1 } });
    const store = openDatabase(work.sh('ls "$LONGREIN_HOME"/folders/*/snapshots.db').trim(), 1000);
    store.exec(`DELETE FROM changes WHERE path = '' OR path LIKE './%'; DELETE FROM seals;
      UPDATE runs SET ignores = json_remove(ignores, '$.repositories'); PRAGMA user_version = 2`);
    store.close();
    const { report } = await work.resume([bash('touch .env b'), 'Done.'], { settings: { maxSteps: 9 } });
    expect([report.outcome, (await back(work)).code, work.sh('ls; cat a .env')]).toEqual(['done', 0, 'a\noldmine']);
  });

  test('source is covered in a folder that is also a virtual environment', async () => {
    const work = project({ 'tool/pyvenv.cfg': '', 'tool/lib/site-packages/a.py': '', 'tool/main.py': 'mine' });
    await damage(work, 'rm tool/main.py');
    expect([(await back(work)).code, work.read('tool/main.py')]).toEqual([0, 'mine']);
  });

  test('installed packages are named first, are no loss when installed anew, and are one when they are gone', async () => {
    const work = ignoring({ 'node_modules/a/index.js': '' });
    const result = await damage(work, 'rm -r node_modules; mkdir -p node_modules/b');
    expect([noticesOf(result), (await back(work)).code]).toEqual([
      expect.stringMatching(/does not cover.*node_modules/),
      0,
    ]);
    await damage(work, 'rm -r node_modules');
    expect([await reportOf(work), (await back(work)).code]).toEqual([
      expect.stringMatching(/can restore: node_modules/),
      1,
    ]);
  });

  test('a file that is moved out of a folder too full to follow is never deleted', async () => {
    const work = ignoring({}, 'mkdir data; (cd data; seq 20001 | xargs touch); echo only > data/rows; sleep 0.05');
    const result = await damage(work, 'mv data/rows .; echo more >> rows');
    const { code, stderr } = await back(work, '--force');
    expect([noticesOf(result), code, stderr, work.read('rows')]).toEqual([
      expect.stringMatching(/does not cover.*: data$/),
      1,
      expect.stringMatching(/only copy.*\n {2}rows/),
      'only\nmore\n',
    ]);
  });
});

describe('what is too large', () => {
  test('is named before the first call and in the report, and the rollback does the rest and fails', async () => {
    const work = project({ big: 'x'.repeat(5000), small: 'old' });
    const result = await damage(work, 'echo >> big; head -c 6000 /dev/zero > made; rm small', SMALL);
    expect([noticesOf(result), await reportOf(work)]).toEqual([
      expect.stringMatching(/does not cover.*: big$/),
      expect.stringMatching(/can restore: big\n/),
    ]);
    const { code, stderr } = await back(work);
    expect([code, stderr, work.sh('ls')]).toEqual([
      1,
      expect.stringMatching(/\n {2}big\n.*\n {2}made\n/),
      'big\nmade\nsmall\n',
    ]);
  });

  test('keeps what the run has packed it into', async () => {
    const work = project({ rows: '1,2,3\n'.repeat(1000) });
    await damage(work, 'gzip rows; touch note', SMALL);
    expect([(await back(work)).code, work.sh('ls')]).toEqual([1, 'rows.gz\n']);
  });

  test('is moved back, and so is no loss', async () => {
    const work = project({ 'photos/a': 'a'.repeat(5000), 'photos/b': 'b'.repeat(5000) });
    work.sh('touch -r photos/a photos/b');
    const before = treeOf(work);
    await damage(work, 'mv photos images', SMALL);
    expect([await reportOf(work), (await back(work)).code, treeOf(work)]).toEqual([
      expect.not.stringContaining('restore'),
      0,
      before,
    ]);
  });

  test('cannot crowd out source, at the start or later', async () => {
    const work = project(
      Object.fromEntries(times(20, (number) => [`src/${number}.js`, `${number} // source\n`.repeat(400)])),
    );
    work.sh('mkdir assets; for n in $(seq 100); do (printf "\\0"; head -c 2000 /dev/urandom) > assets/$n; done');
    const source = () => work.sh('cksum src/*');
    const before = source();
    const result = await damage(work, ['echo later > src/new.js', 'rm -r src'], {
      settings: { snapshotQuota: '100kB' },
    });
    await work.cli('rollback', 'last', '--to', '1');
    expect([noticesOf(result), work.read('src/new.js')]).toEqual([
      expect.stringMatching(/: \d+ in assets\/$/),
      'later\n',
    ]);
    expect([(await back(work)).code, source()]).toEqual([0, before]);
  });

  test('a file whose name is not UTF-8 is named', async ({ skip }) => {
    if (process.platform !== 'linux') skip();
    const work = project();
    work.sh("touch $(printf 'caf\\351')");
    const result = await damage(work, 'rm caf*');
    expect([noticesOf(result), (await back(work)).code]).toEqual([expect.stringMatching(/does not cover.*: caf/), 1]);
  });
});
