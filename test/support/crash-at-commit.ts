// Runs the ledger job in this folder, and kills its own process just before or just after one commit of the journal.
import { startRun } from '../../src/runtime/launch.ts';
import { siteOf } from '../../src/runtime/runs.ts';
import { CHECK, ledgerModel } from './ledger-job.ts';

const [side, number] = process.argv.slice(2);
const site = siteOf({});
let commits = 0;

function dieIf(now) {
  if (side === now && commits === Number(number)) process.kill(process.pid, 'SIGKILL');
}

async function create(header) {
  const writer = await site.journal.create(header);
  async function append(events, durable) {
    commits++;
    dieIf('before');
    await writer.append(events, durable);
    dieIf('after');
  }
  return { ...writer, append };
}

const settings = [{ name: 'verify', value: CHECK, source: 'test' }];
const run = await startRun('Keep the ledger.', {
  site: { ...site, journal: { ...site.journal, create } },
  settings,
  model: ledgerModel(site.folder),
});
await run.finished;
console.log(commits);
