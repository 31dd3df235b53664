// What the scripted model does while its bill is counted: generated jobs, or the shape of the user's own runs.
//
// A job is a list of steps. Each has `proseChars`, and is one of these:
//   { kind: 'command', commandChars, outputChars }
//   { kind: 'read', file, line, lines }      `file` is a number, and `line` counts from 1
//   { kind: 'edit', file, line, lines }      it quotes those lines, which an earlier step has shown
import { readFileSync } from 'node:fs';

const JOBS = 4;
const STEPS_IN_A_JOB = 200;
/** How often a piece of work goes back to a file that was read at any earlier time. */
const REVISIT_SHARE = 0.15;

/** The Park-Miller generator. */
function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Piece by piece, the model looks around, reads a few files, and then edits some of them in turn with running tests. */
function generateJob(random) {
  // Small sizes are the most common, as in real output.
  const between = (least, most) => Math.round(least * (most / least) ** random());
  const pick = (items) => items[Math.floor(random() * items.length)];
  const times = (count, make) => Array.from({ length: count }, make);
  const command = () => ({ kind: 'command', commandChars: between(30, 600), outputChars: between(60, 9000) });
  const steps = [];
  const allReads = [];
  while (steps.length < STEPS_IN_A_JOB) {
    const reads = times(between(1, 10), (_, index) => {
      return { kind: 'read', file: allReads.length + index, line: 1, lines: between(30, 300) };
    });
    allReads.push(...reads);
    steps.push(...times(between(1, 6), command), ...reads);
    for (let round = between(1, 10); round > 0; round--) {
      const { file, lines: fileLines } = pick(random() < REVISIT_SHARE ? allReads : reads);
      const lines = between(1, 15);
      const line = 1 + Math.floor(random() * (fileLines - lines));
      steps.push({ kind: 'edit', file, line, lines }, ...times(between(1, 4) - 1, command));
    }
  }
  return steps.slice(0, STEPS_IN_A_JOB).map((step) => ({ ...step, proseChars: between(10, 800) }));
}

export function generateJobs() {
  const random = seededRandom(20_000_003);
  return Array.from({ length: JOBS }, () => generateJob(random));
}

/** One job for each run in the output of `longrein export`. Only sizes and line numbers are taken from it. */
export function readJobs(path) {
  const runs = new Map();
  for (const line of readFileSync(path, 'utf8')
    .trim()
    .split(/\s*\n\s*/)) {
    const event = JSON.parse(line);
    runs.set(event.run, runs.get(event.run) ?? []);
    runs.get(event.run).push(event);
  }
  return [...runs.values()].map(stepsOfRun).filter((steps) => steps.length);
}

function stepsOfRun(events) {
  const steps = [];
  const started = new Map();
  const paths = [];
  let proseChars = 0;
  for (const event of events) {
    if (event.type === 'model.replied' && event.purpose === 'step')
      proseChars = event.parts.reduce((sum, part) => sum + (part.type === 'text' ? part.text.length : 0), 0);
    if (event.type === 'tool.started') started.set(event.ref, event);
    if (event.type !== 'tool.finished' || !started.has(event.ref)) continue;

    const { tool, input } = started.get(event.ref);
    if (!paths.includes(input.path)) paths.push(input.path);
    const file = paths.indexOf(input.path);
    const command = { kind: 'command', commandChars: JSON.stringify(input).length, outputChars: event.text.length };
    const onFile = event.status === 'ok' ? fileStep(tool, input, event.text) : undefined;
    const isKnown = onFile?.kind === 'read' || (onFile && steps.some((step) => shows(step, { ...onFile, file })));
    steps.push({ ...(isKnown ? { ...onFile, file } : command), proseChars });
    proseChars = 0;
  }
  return steps;
}

function fileStep(tool, input, result) {
  const numbers = Array.from(result.matchAll(/^ *(\d+)\t/gm), ([, number]) => Number(number));
  if (tool === 'read' && numbers.length) return { kind: 'read', line: numbers[0], lines: numbers.length };
  const line = Number(/ at line (\d+)/.exec(result)?.[1]);
  return tool === 'edit' && line ? { kind: 'edit', line, lines: input.old_string.split('\n').length } : undefined;
}

/** Whether `step` is a read of all the lines that `edit` quotes. */
const shows = (step, edit) =>
  step.kind === 'read' &&
  step.file === edit.file &&
  step.line <= edit.line &&
  step.line + step.lines >= edit.line + edit.lines;
