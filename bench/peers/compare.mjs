// Measures Longrein beside the other harnesses, and prints the table of the manual. index.mjs starts it.
import { networkInterfaces } from 'node:os';
import { BARE_LOOP, SANDBOXED, UNSANDBOXED } from '../contestants.mjs';
import { median } from '../rig.mjs';
import { measureStarts, measureSteps } from '../runs.mjs';
import { measureBill } from './bill.mjs';
import { PEERS } from './harnesses.mjs';
import { generateJobs, readJobs } from './workloads.mjs';

const CONTESTANTS = [BARE_LOOP, ...PEERS, UNSANDBOXED, SANDBOXED];

if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
  throw new Error('The other harnesses must not have a network. Start this with: npm run bench -- peers');

const [sittingCount, ...exportPaths] = process.argv.slice(2);
const jobs = exportPaths.length ? exportPaths.flatMap(loadExport) : generateJobs();

function loadExport(path) {
  try {
    const found = readJobs(path);
    if (found.length) return found;
    throw new Error('It has no tool calls.');
  } catch (error) {
    console.error(`${path} cannot be replayed: ${error.message}\nWrite such a file with: longrein export RUN > FILE`);
    return process.exit(2);
  }
}

/** For each figure, its values: one list for each sitting, in the order of `CONTESTANTS`. */
const figures = new Map();
function record(rows) {
  for (const name of Object.keys(rows.at(-1)))
    figures.set(name, [...(figures.get(name) ?? []), rows.map((row) => row?.[name])]);
}

for (let sitting = 1; sitting <= Number(sittingCount); sitting++) {
  console.error(`Timing, sitting ${sitting} of ${sittingCount}`);
  record(await measureStarts(CONTESTANTS));
  record(await measureSteps(CONTESTANTS));
}
const bills = [];
for (const contestant of CONTESTANTS) {
  if (contestant.edit) console.error(`Counting the bill of ${contestant.name}`);
  bills.push(contestant.edit && (await measureBill(contestant, jobs)));
}
record(bills);

const formatValue = (value) =>
  value === undefined ? '' : value.toLocaleString('en-US', { maximumFractionDigits: value < 100 ? 1 : 0 });

/** The range, over the sittings, of a contestant's figure divided by the better peer's. */
function formatRatios(sittings, contestant) {
  const figureOf = (values) => (each) => values[CONTESTANTS.indexOf(each)];
  const ratios = sittings.map((values) => figureOf(values)(contestant) / Math.min(...PEERS.map(figureOf(values))));
  const ends = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(2));
  return `${[...new Set(ends)].join(' to ')}×`;
}

const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
const heading = ['', ...CONTESTANTS.map(({ name }) => name), 'Against the better peer', 'With the sandbox'];
printRow(heading);
console.log(`${'|---'.repeat(heading.length)}|`);
for (const [name, sittings] of figures) {
  const medians = CONTESTANTS.map((_, index) => formatValue(median(sittings.map((values) => values[index]))));
  const ratios = [UNSANDBOXED, SANDBOXED].map((each) => (name.endsWith('%') ? '' : formatRatios(sittings, each)));
  printRow([name, ...medians, ...ratios]);
}
