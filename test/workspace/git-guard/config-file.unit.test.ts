import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../../src/workspace/git-guard/config-file.ts';
import { disarm } from '../../../src/workspace/git-guard/disarm.ts';
import { runs } from '../../support/fuzz.ts';

function listedByGit(text) {
  const { status, stdout } = spawnSync('git', ['config', '--file', '-', '--list', '-z'], {
    input: Buffer.from(text, 'latin1'),
    encoding: 'latin1',
    env: { PATH: '/usr/bin:/bin' },
  });
  return status === 0 ? stdout.split('\0').slice(0, -1) : undefined;
}

const PIECES = [
  ...['[core]', '[User]', '[remote "a.b"]', '[remote.A]', '[alias "x\\"y"]', '\n', '\n', '\n', '\r\n', '\r', ' ', '\t'],
  ...['\nname = ', '\nPager=', '\nbare\n', '\nurl = ', 'word', 'x', '"a # b"', '"', '\\\n', '\\\r\n', '\\n', '#', ';'],
];
const texts = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 12 })
  .map((pieces) => `[user]\nemail=${pieces.join('')}`);
const version = (content) => ({ content, isLink: false, mode: 0o644 });
const disarmed = (text, before) =>
  disarm({ path: '/none/config', kind: 'config' }, version(text), before && version(before), () => false);

test('a config that is read at all is read as git reads it, and git finds only harmless settings in what is left', () => {
  let [read, changed] = [0, 0];
  // Versions of git differ in whether they keep a tab within a value.
  const evenly = (lines) => lines?.map((line) => line.replace(/[\t\r]/g, ' '));
  fc.assert(
    fc.property(texts, (text) => {
      const entries = parseConfig(text);
      if (!entries) return;
      read++;
      const lines = entries.map(({ key, value }) => (value === undefined ? key : `${key}\n${value}`));
      expect(evenly(lines)).toEqual(evenly(listedByGit(text)));
      const left = disarmed(text)?.replacement.content;
      if (left === undefined) return;
      changed++;
      for (const line of listedByGit(left))
        expect(line).toMatch(/^(?:user\.(?:name|email)|core\.bare|remote\..*\.url)\b/);
    }),
    runs(200),
  );
  expect(Math.min(read, changed)).toBeGreaterThan(25);
});

test.each([
  ['[core]\n\tfsmonitor = false\n\thooksPath = /dev/null\n[user]\n\tname = A\n', undefined],
  ['[remote "o"]\nurl = git@example.com:a/b.git\npushurl = https://[::1]/a\n[branch "m"]\nremote = o\n', undefined],
  ['[remote "o"]\nurl = ext::program\n', 'remote.o.url'],
  ['[remote "o"]\nurl = helper://a\nuploadpack = program\n', 'remote.o.url, remote.o.uploadpack'],
  ['[submodule "s"]\nupdate = !program\n', 'submodule.s.update'],
  ['[core] FSMonitor = program', 'core.fsmonitor'],
  ['[core]\nworktree = /\n', 'core.worktree'],
  ['[includeIf "gitdir:/"]\npath = other\n', 'includeif.gitdir:/.path'],
  ['[some-later-section]\ncommand = program\n', 'some-later-section.command'],
  ['[core "pager\0"]\nname = program\n', 'config'],
])('of %j, what goes is %s', (text, removed) => {
  expect(disarmed(text)?.removed).toBe(removed);
});

test("the user's lines stay as they are, and a value of theirs that was overwritten comes back", () => {
  const before = '# mine\n[core]\n\tpager = less\n[alias]\n\tst = !git status\n';
  const { content } = disarmed(
    `${before.replace('less', 'program')}\tx = !program\n[user]\n\tname = A\n`,
    before,
  ).replacement;
  expect(content).toBe('# mine\n[core]\n[alias]\n\tst = !git status\n[user]\n\tname = A\n\n[core]\n\tpager = less\n');
});
