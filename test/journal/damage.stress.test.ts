// Damage to each file of the data folder. DAMAGE_TRIES sets how many seeded places are hit in each database.

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { eventsAfter } from '../../src/core/journal.ts';
import { StorageError, UsageError } from '../../src/index.ts';
import { serveInspector } from '../../src/inspector/server.ts';
import { openDatabase } from '../../src/journal/sqlite.ts';
import { collectGarbage } from '../../src/runs/gc.ts';
import { rollBack } from '../../src/runs/rollback.ts';
import { findRun, readRun } from '../../src/runs/runs.ts';
import { call } from '../../src/testing.ts';
import { pruneSnapshots } from '../../src/workspace/snapshots/store.ts';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { filesUnder, processesOf } from '../support/leftovers.ts';
import { bash, project, steps, times, until } from '../support/project.ts';
import { IS_THOROUGH, SEED } from '../support/sampling.ts';
import { seeded } from '../support/seeded.ts';

const TRIES = Number(process.env.DAMAGE_TRIES ?? (IS_THOROUGH ? 30 : 3));
const PAGE = 4096;
const FILES = { 'a.js': 'function alpha() {}\n', 'b.txt': 'b\n', 'same.txt': 'same\n' };
const CHANGED = { ...FILES, 'a.js': 'function alpha() {}\n// more\n', 'b.txt': 'new\n', 'made.txt': 'made\n' };

function change(path, how) {
  const bytes = readFileSync(path);
  how(bytes);
  writeFileSync(path, bytes);
}
const flip = (path, at, bit = 1) => change(path, (bytes) => bytes.writeUInt8(bytes[at] ^ bit, at));
/** Wherever the text is: a database may hold old copies of it too. */
const flipIn = (path, text) =>
  change(path, (bytes) => {
    expect(bytes.includes(text)).toBe(true);
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text)) bytes[at + text.length - 1] ^= 1;
  });

const WHOLESALE = {
  truncated: (path) => truncateSync(path, Math.floor(statSync(path).size / 2)),
  overwritten: (path) => writeFileSync(path, 'rubbish'.repeat(999)),
  emptied: (path) => truncateSync(path),
  missing: (path) => rmSync(path),
};

/** Those, and then seeded bits and pages. A bit is flipped where there is something, since most of a small database is zeros. */
function harms(target) {
  const { below } = seeded(`${SEED} ${target}`);
  const bit = (path) => {
    const used = [...readFileSync(path).entries()].filter(([, byte]) => byte);
    flip(path, used[below(used.length)][0], 1 << below(8));
  };
  const page = (path) =>
    change(path, (bytes) => {
      const at = below(bytes.length / PAGE) * PAGE;
      bytes.fill(below(2) * 0x55, at, at + PAGE);
    });
  return [...Object.entries(WHOLESALE), ...times(TRIES, (n) => (n % 3 ? [`bit ${n}`, bit] : [`page ${n}`, page]))];
}

function alter(path, sql) {
  const database = openDatabase(path, 1000);
  database.exec(sql);
  database.close();
}

const filesOf = (work) => Object.fromEntries(filesUnder(work.folder).map((name) => [name, work.read(name)]));
const eventsOf = (app, id) =>
  findRun(app, id).then((header) =>
    readRun(app, header, async ({ reader }) => {
      const events = [];
      for await (const event of eventsAfter(reader, 0)) events.push(event);
      return events;
    }),
  );
const undo = async (app, id, force = false) => rollBack(app, await findRun(app, id), { to: 0, force });

/** A folder with two runs, both made by the CLI: `old`, and then `victim`, which has changed files and was killed if asked. */
async function scene({ isKilled = false, script = [] } = {}) {
  const work = project(FILES);
  const edits = runs('echo // more >> a.js; echo new > b.txt; echo made > made.txt');
  const { flags } = await endpoint([says('Old.'), ...script, edits, isKilled ? () => kill() : says('Done.')]);
  const idOf = ({ stderr }) => /Run (\w+)/.exec(stderr)[1];
  const old = idOf(await work.cli('run', 'Look.', ...flags));
  const { child, ended } = work.spawnCli(['run', 'Change them.', ...flags]);
  const kill = () => child.kill('SIGKILL');
  const victim = idOf(await ended);
  // A killed run's watchdogs still change the data folder for a moment.
  await until(() => !processesOf(work.base).length);
  expect(filesOf(work)).toEqual(CHANGED);
  const both = ['data', 'work'].map((name) => [join(work.base, name), join(work.base, `${name}.kept`)]);
  for (const [live, kept] of both)
    cpSync(live, kept, { recursive: true, filter: (path) => !path.endsWith('/scratch') });
  return {
    work,
    old,
    victim,
    app: createAppContext(work),
    fileOf: (name) => join(work.home, 'runs', victim, name),
    store: join(work.home, 'folders', readdirSync(join(work.home, 'folders'))[0], 'snapshots.db'),
    reset() {
      for (const [live, kept] of both) {
        for (const name of readdirSync(live)) rmSync(join(live, name), { recursive: true });
        cpSync(kept, live, { recursive: true });
      }
    },
  };
}

/** A new run in the folder works, with its undo. */
async function expectNewRun({ work, app }, label) {
  const before = filesOf(work);
  const { report } = await work.run([bash('rm same.txt; echo other > b.txt'), 'Done.']);
  expect([report.outcome, report.findings.changes?.length], `${label}: ${report.reason}`).toEqual(['done', 2]);
  await undo(app, report.id);
  expect(filesOf(work), label).toEqual(before);
}

async function inspectorOf(app) {
  const { url, close } = await serveInspector(app, 0);
  onTestFinished(close);
  const headers = { authorization: `Bearer ${new URL(url).searchParams.get('token')}` };
  return (path) => fetch(new URL(`/api/runs${path}`, url), { headers });
}

const isReport = (error) => error instanceof StorageError || error instanceof UsageError;
const WAY_OUT = /(backup|Upgrade|permissions|--force).*\.$/;
const LONG = 300_000 + TRIES * 10_000;

test(
  'a damaged journal is read as it was written or reported, and harms no other run',
  async () => {
    const it = await scene();
    const { app, victim, old } = it;
    const [written, olds] = [await eventsOf(app, victim), await eventsOf(app, old)];
    for (const [name, harm] of [...harms('journal'), ['a letter', (path) => flipIn(path, 'echo made')]]) {
      it.reset();
      harm(it.fileOf('journal.db'));
      const read = await eventsOf(app, victim).catch((error) => error);
      if (name in WHOLESALE || !Array.isArray(read))
        expect([isReport(read), read.message], name).toEqual([true, expect.stringMatching(WAY_OUT)]);
      else expect(read, name).toEqual(written);
      expect(await eventsOf(app, old), name).toEqual(olds);
      if (name in WHOLESALE) await expectNewRun(it, name);
    }
  },
  LONG,
);

test('the commands name a damaged run with the way out, and go on with the others', async () => {
  const { work, app, victim, old, fileOf } = await scene();
  alter(fileOf('journal.db'), 'DELETE FROM checkpoint');
  flipIn(fileOf('journal.db'), '"type":"run.st');
  const complaint = `${fileOf('journal.db')} is damaged: event 1 is not as it was written. Restore it from a backup, or delete its folder.`;
  for (const [verb, ...flags] of [['show'], ['resume'], ['replay', '--check'], ['rollback', '--to', '0']])
    expect(await work.cli(verb, victim, ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(complaint),
    });
  expect(await work.cli('runs')).toMatchObject({ code: 0, stdout: expect.stringMatching(/unreadable.*\n.*done/) });

  const ask = await inspectorOf(app);
  expect((await (await ask('')).json()).map(({ standing }) => standing)).toEqual(['unreadable', 'done']);
  expect([await (await ask(`/${victim}`)).text(), (await ask(`/${old}`)).status]).toEqual([
    expect.stringContaining(complaint),
    200,
  ]);
  expect(await work.cli('gc', '--older-than', '0s')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(old),
    stderr: expect.stringContaining(`Run ${victim} is kept, since it cannot be read. ${complaint}`),
  });
  rmSync(fileOf(''), { recursive: true });
  expect((await work.cli('runs')).stderr).toContain('has no runs');
});

test('a write-ahead log that has lost a call is reported, so that the call is not made again unasked', async () => {
  const it = await scene({ isKilled: true });
  const { work, victim } = it;
  const log = it.fileOf('journal.db-wal');
  const cut = (path) => truncateSync(path, readFileSync(path).indexOf('"tool.started"'));
  const flipped = (path) => flip(path, readFileSync(path).indexOf('"tool.started"'));
  for (const harm of [WHOLESALE.overwritten, WHOLESALE.emptied, WHOLESALE.missing, cut, flipped]) {
    it.reset();
    harm(log);
    await expect(work.resume([], { run: victim })).rejects.toThrow(/journal\.db is damaged.*backup/);
    expect(filesOf(work)).toEqual(CHANGED);
  }
  await expect(work.resume([], { run: victim })).rejects.toThrow(`made twice, delete ${it.fileOf('reached')}`);
  rmSync(it.fileOf('reached'));
  expect((await work.resume(['Done.'], { run: victim })).report.outcome).toBe('done');

  // These hold nothing of their own.
  it.reset();
  for (const name of ['journal.db-shm', 'reached']) WHOLESALE.overwritten(it.fileOf(name));
  expect((await work.resume(['Done.'], { run: victim })).report.outcome).toBe('done');
  expect(filesOf(work)).toEqual(CHANGED);
});

test('a damaged header or checkpoint is made again from the journal', async () => {
  const it = await scene({ script: times(4, () => runs('true')) });
  const { app, victim, old } = it;
  const [header, text] = [await findRun(app, victim), readFileSync(it.fileOf('run.json'), 'utf8')];
  for (const [name, harm] of Object.entries({ ...WHOLESALE, flipped: (path) => flipIn(path, '/work') })) {
    it.reset();
    harm(it.fileOf('run.json'));
    expect(await findRun(app, 'last'), name).toEqual(header);
    // Its snapshots are not taken for nobody's.
    await app.journal.remove([await findRun(app, old)], pruneSnapshots);
    await undo(app, victim);
    expect([filesOf(it.work), readFileSync(it.fileOf('run.json'), 'utf8')], name).toEqual([FILES, text]);
  }

  it.reset();
  const shown = (await it.work.cli('show', victim, '--json')).stdout;
  flipIn(it.fileOf('journal.db'), '"answer":"Done');
  expect((await it.work.cli('show', victim, '--json')).stdout).toBe(shown);
});

test("a helper's damaged journal is reported, rather than its work being done again", async () => {
  const work = project();
  const script = ({ run, messages }) =>
    !run.includes('-') ? call('agent', { task: 'Pay.' }) : messages.length > 1 ? bash('true') : bash('echo 1 >> paid');
  const { report, events } = await work.run(script, { settings: { maxSteps: 2 } });
  const { child } = events.find(({ type }) => type === 'child.started');
  const folder = join(work.home, 'runs', report.id, 'children', child);
  for (const name of readdirSync(folder)) if (name.startsWith('journal.db')) rmSync(join(folder, name));
  const { results } = await work.resume((request) => (request.run === report.id ? 'Done.' : script(request)), {
    settings: { maxSteps: 9 },
  });
  expect([results[0].text, work.read('paid')]).toEqual([expect.stringContaining('journal.db is damaged'), '1\n']);
});

test(
  'damaged snapshots roll back exactly or not at all, and stop neither new runs nor gc',
  async () => {
    const it = await scene();
    const { work, app, victim, old } = it;
    const aimed = {
      'a lost row': (path) => alter(path, "DELETE FROM changes WHERE path = 'b.txt' AND number = 0"),
      'a changed path': (path) => alter(path, "UPDATE changes SET path = 'c.txt' WHERE path = 'b.txt' AND number = 0"),
      'a lost snapshot': (path) => alter(path, 'DELETE FROM snapshots WHERE number = 1'),
      'swapped contents': (path) => alter(path, 'UPDATE contents SET deflated = (SELECT max(deflated) FROM contents)'),
    };
    for (const [name, harm] of [...harms('snapshots'), ...Object.entries(aimed)]) {
      it.reset();
      harm(it.store);
      const result = await undo(app, victim).catch((error) => error);
      if (result instanceof Error || name in aimed || name in WHOLESALE)
        expect([isReport(result), result.message], name).toEqual([true, expect.stringMatching(WAY_OUT)]);
      expect(filesOf(work), name).toEqual(result instanceof Error ? CHANGED : FILES);

      it.reset();
      harm(it.store);
      await expectNewRun(it, name);
    }
    for (const [name, harm] of Object.entries(WHOLESALE)) {
      it.reset();
      harm(it.store);
      rmSync(it.fileOf('journal.db')); // So that gc keeps this one, and has to tidy the store.
      expect((await collectGarbage(app, { olderThanMs: 0, quota: 0 })).removed, name).toMatchObject([{ id: old }]);
    }
  },
  LONG,
);

test("damaged content never reaches a user's file, and what is whole is saved", async () => {
  const it = await scene();
  const { work, app, victim } = it;
  const digest = "(SELECT substr(was, -27) FROM changes WHERE path = 'b.txt' AND was NOT NULL)";
  alter(
    it.store,
    `UPDATE contents SET deflated = (SELECT min(deflated) FROM contents) || 'x' WHERE digest = ${digest}`,
  );
  expect(await work.cli('rollback', victim, '--to', '0')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Nothing was rolled back.*damaged: b\.txt\. With --force/),
  });
  expect(await undo(app, victim, true)).toMatchObject({ uncovered: ['b.txt'] });
  expect(filesOf(work)).toEqual({ ...FILES, 'b.txt': 'new\n' });

  // The last table holds nothing that the older run needs.
  it.reset();
  const database = openDatabase(it.store, 1000);
  const [{ rootpage }] = database.query("SELECT rootpage FROM sqlite_schema WHERE name = 'sightings'");
  database.close();
  it.reset();
  change(it.store, (bytes) => bytes.fill(0x55, (rootpage - 1) * PAGE, rootpage * PAGE));
  await expectNewRun(it, 'sightings');
  expect(existsSync(`${it.store}.damaged`)).toBe(true);
  await undo(app, victim);
  expect(filesOf(work)).toEqual(FILES);
});

test('without its snapshots a run can still be read', async () => {
  const { work, app, victim, store } = await scene();
  WHOLESALE.overwritten(store);
  const [shown, diffed] = await Promise.all([work.cli('show', victim), work.cli('diff', victim)]);
  expect([shown.code, diffed.code, diffed.stderr]).toEqual([0, 1, expect.stringContaining('missing or damaged')]);
  expect(await (await (await inspectorOf(app))(`/${victim}/steps/1`)).text()).toContain('echo made');
});

test(
  'damaged caches, indexes and ledgers change no answer',
  async () => {
    const asked = [
      ['symbol', { name: 'alpha' }, /a\.js/],
      ['recall', { query: 'change them' }, /Change them/],
      ['memory_search', { query: 'boxes' }, /seven boxes/],
    ];
    const saving = calls('memory_save', { title: 'Boxes', content: 'There are seven boxes.' });
    const it = await scene({ script: [saving, ...asked.map(([name, input]) => calls(name, input))] });
    const { work, victim } = it;
    const paths = filesUnder(work.home).filter((path) => /-\d\.db$|\.jsonl$/.test(path));
    expect(paths.map((path) => path.split('/').at(-1)).sort()).toEqual([
      'code-2.db',
      'ledger.jsonl',
      'memory-1.db',
      'recall-2.db',
    ]);
    // A flipped bit within a value of an index goes unnoticed.
    for (const [name, harm] of harms('caches').filter(([name]) => !name.startsWith('bit'))) {
      it.reset();
      for (const path of paths) if (path.endsWith('.db') || name in WHOLESALE) harm(join(work.home, path));
      const script = steps(asked.map(([tool, input]) => call(tool, input)));
      const { results, report } = await work.resume(script, { run: victim, message: 'More.' });
      expect([report.outcome, ...results.map(({ text }) => text)], name).toEqual([
        'done',
        ...asked.map(([, , answer]) => expect.stringMatching(answer)),
      ]);
    }
  },
  LONG,
);

test('damage deep in a large index is met by a query, and recall builds it anew', async () => {
  const recalling = { query: 'line 77777' };
  const { work, victim, fileOf } = await scene({
    script: [runs("seq -f 'line %g' 150000"), calls('recall', recalling)],
  });
  expect(statSync(fileOf('recall-2.db')).size).toBeGreaterThan(1e6);
  change(fileOf('recall-2.db'), (bytes) => bytes.fill(0x55, 12 * PAGE));
  const { results } = await work.resume(steps([call('recall', recalling)]), { run: victim, message: 'More.' });
  expect(results[0].text).toContain('\nline 77777');
});

test('damaged locks stop nothing', async () => {
  const it = await scene();
  const { work, victim } = it;
  for (const path of filesUnder(work.home).filter((each) => /^locks|lease$/.test(each)))
    WHOLESALE.overwritten(join(work.home, path));
  await expectNewRun(it, 'locks');
  expect((await work.resume(['Again.'], { run: victim, message: 'More.' })).report.answer).toBe('Again.');
});

test('a run goes on without the snapshots that it has lost, says so, and rolls back to none of them', async () => {
  const it = await scene();
  const { work, app, victim, store } = it;
  const back = async (to) => rollBack(app, await findRun(app, victim), { to });
  async function goOn(harm) {
    it.reset();
    harm(store);
    const { report, events } = await work.resume([bash('echo later > b.txt'), 'Done.'], {
      run: victim,
      message: 'On.',
    });
    expect([report.outcome, events.filter(({ type }) => type === 'changes/lost').length]).toEqual(['done', 1]);
    await expect(back(1)).rejects.toThrow('Choose step 2');
    await back(2);
    expect(filesOf(work)).toEqual(CHANGED);
  }
  await goOn(WHOLESALE.overwritten);
  await expect(back(0)).rejects.toThrow('Choose step 2');
  await goOn((path) => alter(path, "DELETE FROM changes WHERE path = 'b.txt' AND number = 1"));
  await back(0);
  expect(filesOf(work)).toEqual(FILES);
});
