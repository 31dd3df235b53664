import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { BUILTINS } from '../../src/builtins.ts';
import { StorageError } from '../../src/index.ts';
import { createLocalJournal } from '../../src/journal/local-journal.ts';
import { createFileOutputs } from '../../src/journal/outputs.ts';
import { openDatabase } from '../../src/journal/sqlite.ts';
import { createRecorder, createReducers, initialState, loadState } from '../../src/loop/recorder.ts';
import { openFeatures } from '../../src/runtime/features.ts';
import { startRun } from '../../src/runtime/launch.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { endpoint, says } from '../support/endpoint.ts';
import { journalContract } from '../support/journal-contract.ts';
import { bash, project } from '../support/project.ts';

const event = (seq) => ({ seq, at: 0, elapsed: 0, type: 'notice', text: `${seq}` });
const fileOf = (work, id) => join(work.home, 'runs', id, 'journal.db');

function alter(path, sql) {
  const database = openDatabase(path, 1000);
  database.exec(sql);
  database.close();
}

test('a run and a folder each have one writer at a time', async () => {
  const journal = createLocalJournal(project().home);
  const header = { id: 'one', folder: '/somewhere', createdAt: 1 };
  const writer = await journal.create(header);
  await writer.append([event(1)], false);
  await expect(journal.lease(header)).rejects.toThrow(/one is being driven/);
  await expect(journal.create({ ...header, id: 'two' })).rejects.toThrow(/longrein cancel one/);
  await writer.close();
  const next = await journal.lease(header);
  expect(await next.events(0)).toEqual([event(1)]);
  await next.close();
});

journalContract(() => {
  const work = project();
  const journal = createLocalJournal(work.home);
  return {
    journal,
    drive: async (header) => (await journal.lease(header)).close,
    fenceOut: ({ id }) => alter(fileOf(work, id), 'UPDATE lease SET fence = fence + 1'),
  };
});

test('a checkpoint gives the state that the events do, and can be thrown away', async () => {
  const work = project();
  const { report } = await work.run([bash('mkdir a; cd a; touch b'), 'Done.'], { settings: { verify: 'true' } });
  const reader = await createLocalJournal(work.home).open(report);
  const folding = createReducers(openFeatures(BUILTINS));
  expect(await reader.checkpoint(folding.key)).toBeDefined();
  const saved = await loadState(reader, folding);
  alter(fileOf(work, report.id), "UPDATE checkpoint SET state = 'rubbish'");
  expect(await loadState(reader, folding)).toEqual(saved);
  await reader.close();
});

test.each([
  ['a file that is no database', (path) => writeFileSync(path, 'rubbish'.repeat(999)), /damaged/],
  [
    'a missing event',
    (path) => alter(path, 'DELETE FROM events WHERE seq = 3; DELETE FROM checkpoint'),
    /event 3 is missing/,
  ],
  ['a newer format', (path) => alter(path, 'PRAGMA user_version = 999'), /newer Longrein/],
])('%s is reported, and harms no other run', async (_, spoil, complaint) => {
  const work = project();
  const sound = await work.run(['Done.']);
  const { stdout } = await work.cli('run', 'Go.', '--json', ...(await endpoint([says('Done.')])).flags);
  spoil(fileOf(work, JSON.parse(stdout.split('\n')[0]).run));
  await expect(work.resume([])).rejects.toThrow(complaint);
  expect((await work.cli('runs')).stdout).toMatch(/unreadable.*\n.*done/);
  expect((await work.resume(['Again.'], { run: sound.report.id, message: 'More.' })).report.answer).toBe('Again.');
});

test('a journal that cannot be written pauses the run before any further effect, and it resumes whole', async () => {
  const work = project();
  const app = createAppContext(work);
  async function create(header) {
    const writer = await app.journal.create(header);
    const append = (...args) =>
      work.read('log') ? Promise.reject(new StorageError('The disk is full.')) : writer.append(...args);
    return { ...writer, append };
  }
  const model = scriptedModel(() => bash('echo once >> log'));
  const run = await startRun('Do it.', {
    app: { ...app, journal: { ...app.journal, create } },
    settings: [],
    model,
  });
  expect((await run.finished).ending).toEqual({ outcome: 'paused', cause: 'storage', reason: 'The disk is full.' });
  expect((await work.resume(['Done.'])).results[0].status).toBe('interrupted');
  expect(work.read('log')).toBe('once\n');
});

test("past the run's quota the oldest large outputs go, and small ones stay", async () => {
  const { folder } = project();
  const outputs = createFileOutputs(folder, { each: 1000, total: 2500 });
  await outputs.save('small', 'x');
  for (const ref of ['a', 'b', 'c', 'd']) {
    await outputs.save(ref, 'x'.repeat(1000));
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
  expect(readdirSync(folder).sort()).toEqual(['c', 'd', 'small']);
});

test('a data folder inside the workspace keeps its locks, and is no part of the work', async () => {
  const work = project({}, 'full');
  const env = { ...work.env, LONGREIN_HOME: work.path('data') };
  let listed = '';
  const { report, results } = await work.run(
    async ({ run, messages }) => {
      if (messages.length === 1)
        return { calls: [...bash('touch mine').calls, ...call('read', { path: `data/runs/${run}/lease` }).calls] };
      listed = (await work.spawnCli(['runs'], { env }).ended).stdout;
      return 'Done.';
    },
    { env },
  );
  expect([listed, results[1].status]).toEqual([expect.stringContaining('running'), 'error']);
  expect(report.findings.changes).toEqual([{ path: 'mine', change: 'added' }]);
});

test('a run writes nothing of its own into the workspace, and its data is private', async () => {
  const work = project();
  const { report } = await work.run([bash('echo hello'), 'Done.']);
  expect(readdirSync(work.folder)).toEqual([]);
  for (const path of [work.home, join(work.home, 'runs', report.id)]) expect(statSync(path).mode & 0o077).toBe(0);
});

test('events that a queued commit takes along are stored as durably as was asked for them', async () => {
  const appends = [];
  const writer = { append: async (events, durable) => void appends.push([events.length, durable]) };
  const recorder = createRecorder(
    writer,
    initialState([]),
    createReducers([]),
    {},
    { all: String, known: String, evident: String },
  );
  const commits = [false, true].map((durable) => {
    recorder.add({ type: 'notice', text: '' });
    return recorder.commit({ durable });
  });
  await Promise.all(commits);
  expect(appends).toEqual([[2, true]]);
});
