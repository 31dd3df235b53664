// Runs a job in this folder, and kills its own process just before or just after one commit of the journal.
// The commit is named by its number, or by the tool that it starts.
import { createAppContext } from '../../src/app.ts';
import { launch } from './jobs.ts';
import { LARGER_JOBS } from './larger-jobs.ts';
import { CHECK, ledgerModel } from './ledger-job.ts';

const [side, commit, name] = process.argv.slice(2);
const app = createAppContext({});
let commits = 0;

function dieIf(now, events) {
  if (side === now && (commits === Number(commit) || events.some(({ tool }) => tool === commit)))
    process.kill(process.pid, 'SIGKILL');
}

async function create(header) {
  const writer = await app.journal.create(header);
  async function append(events, durable) {
    commits++;
    dieIf('before', events);
    await writer.append(events, durable);
    dieIf('after', events);
  }
  return { ...writer, append };
}

const { kind, model, settings } = LARGER_JOBS[name] ?? { kind: 'run', model: ledgerModel, settings: { verify: CHECK } };
await launch(kind, { ...app, journal: { ...app.journal, create } }, model(app.folder), settings);
console.log(commits);
