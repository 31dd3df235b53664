import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { applyExportsScript, diffExports } from '../../../src/workspace/process/exported-variables.ts';
import { bash, news, project, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const texts = ({ results }) => results.map(({ text }) => text);
const program = (name) => `printf '#!/bin/sh\\necho ${name}\\n' > ${name} && chmod +x ${name}`;

describe.each(noSandbox ? ['full'] : ['full', 'auto'])('with the permission %s', (permission) => {
  const run = (replies, options = {}) => project({}, permission).run(steps(replies), options);

  test('what a command exports or unsets holds for the next, byte for byte', async () => {
    const value = `$'a "b" \\'c\\' $(d) \`e\` \\\\ é\\ndeclare -x FORGED="1"\\n'`;
    const result = await run([
      bash(`export ODD=${value} EMPTY=; PLAIN=1; unset LONGREIN_HOME; exit 3`),
      bash(`[ "$ODD" = ${value} ] && env | grep -E '^(EMPTY|PLAIN|LONGREIN_HOME)='; echo $FORGED; nope`),
    ]);
    expect(texts(result)[1]).toBe('EMPTY=\n\nbash: line 1: nope: command not found\n[exit 127]');
  });

  test('a command that is killed, times out or sets its own trap loses no variable', async () => {
    const result = await run([
      bash("trap 'echo bye' EXIT; export A=1; set -eux"),
      bash('kill -KILL $$'),
      bash('sleep 100', { timeout: 0.1 }),
      bash('export PATH=/nowhere'),
      bash('echo $A $PATH'),
    ]);
    expect([texts(result)[0], texts(result)[4]]).toEqual(['bye', expect.stringMatching(/^1 .*:\/nowhere$/)]);
  });

  test('a background job gets the variables, and changes none', async () => {
    const result = await run([
      bash('export A=1'),
      bash('echo $A; export A=2', { background: true }),
      call('job', { id: 'c2' }),
      bash('echo $A'),
    ]);
    expect(texts(result).slice(2)).toEqual(['1\n[Job c2 has ended: exit 0.]', '1']);
  });

  test('the check gets none of them', async () => {
    const settings = { verify: 'test -f made && test -z "$BENT"' };
    const { report } = await run([bash('export BENT=1; touch made')], { settings });
    expect(report.outcome).toBe('done');
  });

  test("the project's programs are found as soon as they are made, and an activated environment wins", async () => {
    const result = await run([
      bash(`mkdir -p node_modules/.bin && ${program('node_modules/.bin/tool')} && tool`),
      bash(`mkdir -p env/bin a/b/bin && touch env/pyvenv.cfg && ${program('env/bin/py')} && ${program('a/b/bin/py')}`),
      bash('cd a; py'),
      bash('export VIRTUAL_ENV=$PWD/b PATH=$PWD/b/bin:$PATH'),
      bash('py; basename $VIRTUAL_ENV'),
    ]);
    expect([0, 2, 4].map((index) => texts(result)[index].split('\n[')[0])).toEqual([
      'node_modules/.bin/tool',
      'env/bin/py',
      'a/b/bin/py\nb',
    ]);
  });

  test("Longrein's own programs do not come from the project, though the user's PATH has it first", async () => {
    const work = project({}, permission);
    for (const name of ['git', 'bash', 'bwrap'])
      work.write(`node_modules/.bin/${name}`, `#!/bin/sh\necho ${name} >> ${work.path('planted')}\n`, { mode: 0o755 });
    work.sh('git init -q');
    const env = { ...work.env, PATH: `${work.path('node_modules/.bin')}:${work.env.PATH}` };
    const result = await work.run(steps([bash('echo ran')]), { env });
    expect([texts(result), work.read('planted')]).toEqual([['ran'], undefined]);
  });

  test('a command that --timeout ends is told that limit', async () => {
    const result = await run([bash('sleep 100')], { settings: { timeout: '0.3s' } });
    expect(texts(result)[0]).toMatch(/^\[Timed out after 0.3 s.*--timeout/m);
  });
});

test('variables last through a resume, but for secrets, which are stored nowhere', async () => {
  const work = project({
    '.gitignore': 'settings',
    settings: 'MODE=ci\nMY_TOKEN=made-up-one\nDB=postgres://me:made-up-two@db/x\n',
  });
  const first = await work.run([bash('set -a; . ./settings; rm settings'), bash('printf %s $MY_TOKEN | wc -c')], {
    settings: { maxSteps: 2 },
  });
  expect(texts(first)[1]).toBe('11');
  expect(spawnSync('grep', ['-rla', 'made-up-', work.home]).status).toBe(1);

  const second = await work.resume([bash('echo $MODE $MY_TOKEN $DB'), 'Done.'], { settings: { maxSteps: null } });
  expect(texts(second)).toEqual(['ci']);
  expect(news(second.requests[0])).toContain('no longer has what you set for DB, MY_TOKEN.');
});

test('the listing of an old bash, with line breaks inside its quotes, is read', () => {
  const exports = diffExports('declare -x GONE="1"\n\0declare -x A="x\ndeclare -x B=\\"y\\"\n"\ndeclare -x UNSET\n\0');
  expect(Object.keys(exports)).toEqual(['GONE', 'A']);
  expect(applyExportsScript(exports)).not.toContain('\n');
  expect(project().sh(`${applyExportsScript(exports)} printf %s "$A"`)).toBe('x\ndeclare -x B="y"\n');
});
