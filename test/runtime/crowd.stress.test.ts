// Many runs on one data folder: at once in processes of their own, and one after another in one process.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { descriptorsOf, filesUnder, processesOf, strayIn } from '../support/leftovers.ts';
import { project, steps, times } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { CHECK, CHORES, filesFor, TASK } from '../support/soak/job.ts';
import { provider } from '../support/soak/provider.ts';

const RUNS = 20;
const isLinux = process.platform === 'linux';

test('twenty runs at once share a new data folder, and lose nothing', async () => {
  const work = project();
  const scriptOf = (number) => [
    ['memory_save', { title: `Aisle ${number}`, content: `It has ${number} crates.` }],
    ['memory_search', { query: 'crates' }],
    ['memory_save', { title: 'Boxes', content: `Run ${number} has counted box${number}x.`, scope: 'user' }],
    ['bash', { command: `echo ${number} >> paid` }],
  ];
  // No run gets a reply until all have asked, so they meet at each shared file.
  const gates = times(5, () => []);
  const { flags } = await provider(async (_, messages) => {
    const step = messages.filter(({ role }) => role === 'assistant').length;
    const waiting = gates[step];
    await new Promise((go) => waiting.push(go) === RUNS && waiting.map((each) => each()));
    const wanted = scriptOf(/Count aisle (\d+)/.exec(JSON.stringify(messages))[1])[step];
    return wanted ? { call: wanted, id: `call_${step}` } : { text: 'Done.' };
  });
  const folderOf = (number) => join(work.base, `aisle-${number}`);
  const all = await Promise.all(
    times(RUNS, async (number) => {
      mkdirSync(folderOf(number));
      writeFileSync(join(folderOf(number), 'longrein.yaml'), 'verify: test -f paid\n');
      const args = ['run', `Count aisle ${number}.`, '--json', '--trust', '--strategy', 'conservative', ...flags];
      const ended = await work.spawnCli(args, { cwd: folderOf(number) }).ended;
      expect(ended.code, ended.stderr).toBe(0);
      return ended.stdout.trim().split('\n').map(JSON.parse);
    }),
  );

  const troubles = all
    .flat()
    .filter(({ type, status, text }) =>
      type === 'tool.finished' ? status !== 'ok' : type === 'notice' && /could not|without|locked/.test(text),
    );
  expect(troubles).toEqual([]);
  const textsIn = (folder) =>
    filesUnder(join(work.home, folder)).map((path) => readFileSync(join(work.home, folder, path), 'utf8'));
  const proposed = textsIn('memory/proposed').join();
  for (const [index, events] of all.entries()) {
    const number = index + 1;
    const found = events.filter(({ type }) => type === 'tool.finished')[1].text.match(/has \d+ crates/g);
    expect([found, readFileSync(join(folderOf(number), 'paid'), 'utf8')]).toEqual([
      [`has ${number} crates`],
      `${number}\n`,
    ]);
    expect(proposed).toContain(`box${number}x`);
  }
  const linesOf = (path) => readFileSync(join(work.home, path), 'utf8').trim().split('\n').map(JSON.parse);
  const ids = all.map(([{ run }]) => run).sort();
  for (const ledger of ['memory/ledger.jsonl', 'tuning/outcomes.jsonl'])
    expect(
      linesOf(ledger)
        .map(({ run }) => run)
        .sort(),
    ).toEqual(ids);
  expect(textsIn('projects')).toHaveLength(RUNS);
  expect((await work.cli('runs', '--all', '--limit', '99')).stdout.match(/ done /g)).toHaveLength(RUNS);
  expect(strayIn(work.home)).toEqual([]);
}, 180_000);

test.skipIf(!isLinux || noSandbox)('runs in one process leave it no descriptor and no process', async () => {
  const work = project({}, 'auto');
  for (const [name, text] of Object.entries(filesFor(work.base))) work.write(`../${name}`, text);
  work.sh('git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start');
  const { url } = await provider();
  const settings = { verify: CHECK, allowHost: [new URL(url).host], readOnlyTool: ['mcp__till__price'] };
  const chores = ['pay', 'ringAndDie', 'price', 'delegate', 'remember', 'search', 'background', 'recall', 'symbol'];
  async function round(number) {
    const calls = chores.map((name) => call(...CHORES[name](`${number}`, url).call(0)));
    const script = steps([...calls, call('bash', { command: 'touch finished' })]);
    const ask = (request) => (request.run.includes('-') ? 'Helped.' : script(request));
    const paused = await work.run(ask, { task: TASK, settings: { ...settings, maxSteps: 7 } });
    const { report } = await work.resume(ask, { settings: { maxSteps: 99 } });
    expect([paused.report.cause, report.outcome]).toEqual(['max-steps', 'done']);
  }
  const left = () => [
    ...descriptorsOf(process.pid).filter((path) => path.includes(work.base)),
    ...processesOf(work.base),
  ];
  async function settled(most = Infinity) {
    for (let tries = 0; tries < 30 && (left().length || descriptorsOf(process.pid).length > most); tries++) {
      // The SQLite library for older Nodes closes files only when their statements are collected.
      if (Number.parseInt(process.versions.node, 10) < 24) globalThis.gc();
      await sleep(100);
    }
    expect(left()).toEqual([]);
    return descriptorsOf(process.pid).length;
  }
  // The first opens what Node keeps for good, such as its watcher of files.
  await round(1);
  const usual = await settled();
  await round(2);
  expect(await settled(usual)).toBeLessThanOrEqual(usual);
});
