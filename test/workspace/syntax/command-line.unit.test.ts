// Permissions rest on what a command line is taken to run. Bash itself says what it does run.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { invocationsOf, parseCommandLine } from '../../../src/workspace/syntax/command-line.ts';
import { runs, textOf } from '../../support/fuzz.ts';
import { project } from '../../support/project.ts';

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const word = textOf(['aa', 'b', '"c d"', "'e;'", '\\f', '""', '\\\n', "$'g'", '"h\\\ni"', '$"j"', '\\ ', 'k#'], 3);
const { line } = fc.letrec((tie) => ({
  line: fc.oneof(
    { maxDepth: 3 },
    fc.array(word, { minLength: 1, maxLength: 3 }).map((words) => words.join(' ')),
    fc
      .tuple(tie('line'), fc.constantFrom(';', '\n', ' && ', ' | ', ' # ', ' '), tie('line'))
      .map((all) => all.join('')),
    fc
      .tuple(
        fc.constantFrom(
          ...['(%)', '{ %; }', ': $(%)', ': "$(%)"', ': `%`', 'v=$(%)', 'v=1 %', '! %', 'if %; then :; fi', 'time %'],
          ...[
            ': ${v:-$(%)}',
            ': "${v:-`%`}"',
            ': <<E\n$(%)\nE\n',
            ': <<<$(%)',
            '[[ $(%) ]]',
            ': $(($(%)1))',
            'command %',
          ],
          ...['% >out', '>out %', '% 2>>out', '% &>out', '% >|out', '% <>out', '% >&out', 'for v in 1; do %; done'],
        ),
        tie('line'),
      )
      .map(([frame, inner]) => frame.replace('%', () => inner)),
    tie('line').map((inner) => `eval ${quoted(inner)}`),
  ),
}));

// No program is found, so that each only has its words noted.
const NOTING = `PATH=/nowhere; command_not_found_handle() { local IFS=$'\\1'; printf '%s\\0' "$*" >&3; }
  while IFS= read -rd '' line; do (cd $((n)) && eval "$line") 3>&1 >/dev/null 2>&1 </dev/null; printf '\\2'; n=$((n + 1)); done`;

test('all that bash runs and writes for a line is found in it, or the line is marked as unknown', async () => {
  const { folder, path } = project();
  const lines = fc.sample(line, runs(400));
  for (const index of lines.keys()) mkdirSync(path(`${index}`));
  const input = lines.map((each) => `${each}\0`).join('');
  const noted = execFileSync('bash', ['--norc', '-c', NOTING], { cwd: folder, input, env: {}, encoding: 'utf8' }).split(
    '\x02',
  );

  const missed = [];
  const counts = { known: 0, withCommands: 0, withWrites: 0 };
  for (const [index, text] of lines.entries()) {
    const { commands, writes, hasUnknown } = await parseCommandLine(text);
    if (hasUnknown) continue;
    counts.known++;
    const found = commands.flatMap(invocationsOf).map((words) => words.join('\x01'));
    // From a substitution on, rules take a command at its worst.
    const isFound = (run) =>
      found.some((each) => (/[`$]/.test(each) ? run.startsWith(each.split(/[`$]/)[0]) : each === run));
    const ran = noted[index].split('\0').filter(Boolean);
    const written = readdirSync(path(`${index}`));
    if (ran.length) counts.withCommands++;
    if (written.length) counts.withWrites++;
    const unseen = [...ran.filter((run) => !isFound(run)), ...written.filter((file) => !writes.includes(file))];
    if (unseen.length) missed.push({ text, unseen, found });
  }
  expect(missed).toEqual([]);
  // Nothing would be missed either if the parser knew no line, or if bash noted nothing.
  expect(counts.known).toBeGreaterThan(lines.length / 4);
  expect(counts.withCommands).toBeGreaterThan(counts.known / 2);
  expect(counts.withWrites).toBeGreaterThan(5);
});

test.each([
  ['make \\\n  all &&\\\n  ls', ['make all', 'ls']],
  ["echo 'it'\\''s' a\\ b", ["echo it's a b"]],
  ['\'gi\'\\t "pu\\\nsh"', ['git push']],
  ["cat <<'E'\na\\\nb `c` \\ d\nE", ['cat']],
  ['for a in 1; do\n  ls # it\ndone', ['ls']],
])('%j is known to run %j', async (text, expected) => {
  const { commands, hasUnknown } = await parseCommandLine(text);
  expect([commands.map((words) => words.join(' ')), hasUnknown]).toEqual([expected, false]);
});

test.each([
  'gi\\\nt push',
  'ls\n\\git push',
  'ls # a\\\n\\git push',
  ': "${a:-`git push`}"',
  '! if git push; then :; fi',
])('%j, which the grammar misreads, is unknown', async (text) =>
  expect(await parseCommandLine(text)).toMatchObject({ hasUnknown: true }),
);

test.each(['a|', 'a |\n'])('a pipeline of %j with no end is unknown, and the parser lives on', async (stage) => {
  expect(await parseCommandLine(stage.repeat(40_000))).toMatchObject({ hasUnknown: true });
  expect(await parseCommandLine('a | b')).toMatchObject({ commands: [['a'], ['b']] });
});

test('a command after a backslash and a blank line is not taken for an argument of the one before', async () => {
  expect(await parseCommandLine('a | b \\\n\n c')).toMatchObject({ hasUnknown: true });
});
