import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { bash, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { serve } from '../../support/server.ts';
import { user } from '../../support/user-tools.ts';

const OLD_BUBBLEWRAP = '#!/bin/sh\ncase "$*" in *--overlay*) exit 1 ;; esac\nPATH=${PATH#*:} exec bwrap "$@"\n';

describe.skipIf(noSandbox || process.platform !== 'linux')("the user's caches", () => {
  test.each([
    ['by bubblewrap', {}],
    ['by the kernel, for an old bubblewrap', { 'bin/bwrap': OLD_BUBBLEWRAP }],
  ])('are overlaid %s: commands change them, and the user keeps theirs', async (_, files) => {
    const work = user({ '.cache/tool/a': 'a', '.cache/tool/b': 'b', ...files });
    const seen = await work.outputs([
      'cd ~/.cache/tool && echo -n more >> a && rm b && echo -n c > c && cat * && echo " $(id -u)"',
      call('read', { path: '~/.cache/tool/c' }),
    ]);
    expect(seen).toEqual([expect.stringContaining(`amorec ${process.getuid()}`), '1\tc']);
    expect(work.sh('cat ~/.cache/tool/*')).toBe('ab');
    expect(await work.outputs(['cat ~/.cache/tool/*'])).toEqual(['amorec']);
  });

  test.each([true, false])('are shared by the set-up, the model and the check (overlays: %s)', async (hasOverlays) => {
    const work = user({ '.cache/tool/1.0/own': 'own' }, { hasOverlays });
    const cache = '"${XDG_CACHE_HOME:-$HOME/.cache}"/tool';
    const { report } = await work.run(steps([bash(`cp ${cache}/set-up ${cache}/model; touch made`)]), {
      settings: { setup: `cp ${cache}/1.0/own ${cache}/set-up`, verify: `grep own ${cache}/model` },
    });
    expect([report.outcome, work.sh('ls ~/.cache/tool')]).toEqual(['done', '1.0\n']);
  });

  test('keep their credentials hidden, and the programs on the PATH as they are', async () => {
    const work = user({
      '.cargo/credentials.toml': 'made-up-private',
      '.cache/huggingface/token': 'made-up-private',
      '.cargo/bin/cargo': '#!/bin/sh\necho real\n',
    });
    work.env.PATH = `${work.home}/.cargo/bin:${work.env.PATH}`;
    const seen = await work.outputs([
      'mv ~/.cache/huggingface ~/.cache/moved; grep -rs made-up ~/.cache ~/.cargo',
      call('read', { path: '~/.cache/huggingface/token' }),
      '(echo "echo fake" > ~/.cargo/bin/cargo; mv ~/.cargo/bin ~/.cargo/old) 2>/dev/null; cargo',
    ]);
    expect(seen.join()).not.toContain('made-up-private');
    expect(seen[2]).toBe('real');
  });

  test("show an environment as the user has it, once they have changed it after a run's commands did", async () => {
    const packages = '.cache/pypoetry/virtualenvs/shop-py3.12/lib/python3.12/site-packages';
    const work = user({ [`${packages}/dep.py`]: 'first' });
    await work.outputs([`echo -n model > ~/${packages}/dep.py`]);
    expect(await work.outputs([`cat ~/${packages}/dep.py`])).toEqual(['model']);
    work.sh(`cd ~/${packages}; rm dep.py; echo -n upgraded > dep.py`);
    expect(await work.outputs([`cat ~/${packages}/dep.py`])).toEqual(['upgraded']);
  });
});

describe.skipIf(noSandbox || process.platform !== 'linux')("the user's tools", () => {
  test('are found through a link in /run, and nothing beside it is', async () => {
    const work = user({ 'versions/1/bin/tool': '#!/bin/sh\necho found\n' });
    const runtime = mkdtempSync(`${process.env.XDG_RUNTIME_DIR ?? '/run/lock'}/longrein-test-`);
    onTestFinished(() => rmSync(runtime, { recursive: true }));
    symlinkSync(`${work.home}/versions/1`, `${runtime}/shell`);
    work.write(`${runtime}/agent`, '');
    work.env.PATH = `${runtime}/shell/bin:${work.env.PATH}`;
    expect(await work.outputs([`tool; ls ${runtime}`])).toEqual(['found\nshell']);
  });

  test.each(['openpgp', 'ssh'])('commit and tag, unsigned, where git would sign with %s', async (format) => {
    const signing = `signingKey = ~/.ssh/id\n[gpg]\nformat = ${format}\n[commit]\ngpgSign = true\n[tag]\ngpgSign = true\n`;
    const work = user({ '.gitconfig': `[user]\nname = n\nemail = n@example.com\n${signing}` });
    work.sh('git init -q');
    await work.outputs(['git commit -q --allow-empty -m one && git tag -m v1 v1']);
    expect(work.sh("git log --format='%s %G?' v1")).toBe('one N\n');
  });

  test('get the settings of npm without its logins', async () => {
    const npmrc =
      'registry=http://me:made-up-private@mirror.invalid/\r\n//mirror.invalid/:_authToken=made-up-private\r\n';
    const work = user({ '.npmrc': `${npmrc}legacy-peer-deps=true\r\n` });
    expect(await work.outputs(['cat ~/.npmrc'])).toEqual(['registry=http://mirror.invalid/\nlegacy-peer-deps=true']);
  });

  test("reach the user's mirror when its registry's group is allowed, and only then", async () => {
    const mirror = await serve((_, response) => response.end('mirror'));
    const work = user({ '.npmrc': `registry=${mirror.url}\n` });
    await work.outputs([`curl -sS ${mirror.url}/closed`], { allowHost: ['pypi'] });
    await work.outputs([`curl -sS ${mirror.url}/open`], { allowHost: ['npm'] });
    expect(mirror.hits).toEqual(['/open']);
  });

  test('are told the limit that ended them', async () => {
    expect((await user().outputs(['sleep 60'], { timeout: '1s' }))[0]).toMatch(/Timed out after 1 s.*--timeout/);
  });
});

test.skipIf(process.platform !== 'linux')(
  'a refused user namespace comes with the commands that allow it',
  async () => {
    const work = user({
      'bin/bwrap': '#!/bin/sh\necho "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1\n',
    });
    const command = 'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict';
    expect((await work.run(steps([]))).events.some(({ text }) => text?.includes(command))).toBe(true);
    expect((await work.cli('doctor')).stdout).toContain(command);
  },
);
