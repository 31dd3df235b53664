// What a run may leave behind: processes, open files and temporary files.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

function orNothing(read) {
  try {
    return read();
  } catch {
    return ''; // It has gone.
  }
}

/** The living processes that name a folder in their words or environment, or work in it. Linux only. */
export const processesOf = (folder) =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const [words, env] = ['cmdline', 'environ'].map((name) =>
        orNothing(() => readFileSync(`/proc/${pid}/${name}`, 'latin1')),
      );
      const isOurs = `${words} ${env} ${orNothing(() => readlinkSync(`/proc/${pid}/cwd`))}`.includes(folder);
      return isOurs ? [{ pid: Number(pid), words: words.replaceAll('\0', ' ').slice(0, 200) }] : [];
    });

/** What a process has open, with pipes and sockets by their kind alone. */
export const descriptorsOf = (pid) =>
  (orNothing(() => readdirSync(`/proc/${pid}/fd`)) || [])
    .map((number) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${number}`)).replace(/:\[\d+\]$/, ''))
    .filter(Boolean)
    .sort();

export const filesUnder = (folder, from = '') =>
  readdirSync(`${folder}/${from}`, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(folder, `${from}${entry.name}/`) : [from + entry.name],
  );

const DATABASE = String.raw`\.db(-wal|-shm)?`;
/** All that docs/internals/architecture.md says a data folder keeps after runs. */
const KEPT = [
  String.raw`runs/\w+/(children/[\w-]+/)?(run\.json|lease|died|reached|(plan|progress)\.md|[\w-]+${DATABASE}|(outputs|git)/.+)`,
  String.raw`(runs/\w+/)?folders/\w+/([\w-]+${DATABASE}|npmrc|packages/.+)`,
  'compiled(/.+)?',
  String.raw`locks/\w+`,
  String.raw`projects/\w+\.json`,
  String.raw`memory/(ledger\.jsonl|.+\.md|.+/\.project\.json)`,
  String.raw`indexes/[\w-]+${DATABASE}`,
  String.raw`tuning/outcomes\.jsonl`,
];

export const strayIn = (home) => filesUnder(home).filter((path) => !new RegExp(`^(${KEPT.join('|')})$`).test(path));
