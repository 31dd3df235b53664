// What a harness's requests would cost, and how often it has forgotten the text that the model is about to edit.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveModel, tokensIn } from '../model.mjs';
import { commitAll, newPlace } from '../rig.mjs';

/** As shares of the price of an input token. */
const PRICES = { cacheRead: 0.1, cacheWrite: 1.25, output: 5 };
const MAX_OUTPUT_CHARS = 100_000;

const words = (chars) => 'some words that stand for any text\n'.repeat(Math.ceil(chars / 35)).slice(0, chars);
const pathOf = (file) => `file${file}.txt`;
/** No two lines are alike, so a request that holds one has it from that file. */
const lineOf = (file, line, version) => `file ${file} line ${line} version ${version} holds a bit of code`;

/** A cache of every prefix that ends with a whole message. What the model writes in steps is the same for all, and left out. */
function createMeter() {
  const cached = new Set();
  const meter = { bill: 0, firstRequestTokens: undefined, count };
  function count(body, summary) {
    const { tools = [], instructions = '', messages, input } = JSON.parse(body);
    const hash = createHash('sha1');
    let [tokens, cachedTokens] = [0, 0];
    for (const part of [JSON.stringify(tools), instructions, ...(messages ?? input).map(textOfMessage)]) {
      tokens += tokensIn(part);
      const prefix = hash.update(`${part}\0`).copy().digest('base64');
      if (cached.has(prefix)) cachedTokens = tokens;
      cached.add(prefix);
    }
    meter.firstRequestTokens ??= tokens;
    meter.bill += cachedTokens * PRICES.cacheRead + (tokens - cachedTokens) * PRICES.cacheWrite;
    meter.bill += tokensIn(summary) * PRICES.output;
    return tokens;
  }
  return meter;
}

/** What a model would read of a message, in either API. Ids and the JSON around the text are not billed. */
function textOfMessage({ role = '', content, output, name = '', arguments: input = '', tool_calls: calls = [] }) {
  const body = content ?? output ?? '';
  const text = typeof body === 'string' ? body : body.map((part) => part.text ?? '').join('');
  return [role, text, name, input, ...calls.map((call) => textOfMessage(call.function))].join('');
}

function writeFiles(place, job) {
  const lengths = new Map();
  for (const { kind, file, line, lines } of job)
    if (kind === 'read') lengths.set(file, Math.max(lengths.get(file) ?? 0, line + lines - 1));
  for (const [file, length] of lengths) {
    const text = Array.from({ length }, (_, index) => `${lineOf(file, index + 1, 0)}\n`).join('');
    writeFileSync(join(place.cwd, pathOf(file)), text);
  }
  writeFileSync(join(place.cwd, 'words'), words(MAX_OUTPUT_CHARS));
  commitAll(place);
}

/** Yields the model's replies, and is handed each request. An edit of forgotten lines first pays for reading them again. */
function* act(job, contestant, place, tally, firstBody) {
  let body = firstBody;
  /** The harness cut these lines out of a long read, so it cannot have forgotten them. */
  const neverShown = new Set();
  const read = ({ file, line, lines }) => contestant.read(pathOf(file), line, lines);
  const linesOf = ({ file, line, lines }) =>
    readFileSync(join(place.cwd, pathOf(file)), 'utf8')
      .split('\n')
      .slice(line - 1, line - 1 + lines);

  for (const [index, step] of job.entries()) {
    const text = words(step.proseChars);
    if (step.kind === 'read') {
      body = yield { text, call: read(step) };
      for (const line of linesOf(step)) if (!body.includes(line)) neverShown.add(line);
    }
    if (step.kind === 'command') {
      const command = `echo step ${index}; head -c ${step.outputChars} words #`.padEnd(step.commandChars, ' x');
      body = yield { text, call: contestant.bash(command) };
    }
    if (step.kind !== 'edit') continue;

    const before = linesOf(step);
    const after = before.map((_, offset) => lineOf(step.file, step.line + offset, index));
    tally.edits++;
    if (!before.every((line) => body.includes(line))) {
      tally.forgotten += Number(!before.some((line) => neverShown.has(line)));
      yield { call: read(step) };
    }
    body = yield { text, call: contestant.edit(pathOf(step.file), before, after) };
    if (linesOf(step).join() !== after.join()) throw new Error(`${contestant.name} did not make edit ${index}.`);
  }
  tally.finishedJobs++;
}

export async function measureBill(contestant, jobs) {
  const tally = { edits: 0, forgotten: 0, finishedJobs: 0, bill: 0, firstRequestTokens: 0 };
  for (const job of jobs) {
    const place = newPlace();
    writeFiles(place, job);
    const meter = createMeter();
    let replies;
    const step = (body) => {
      replies ??= act(job, contestant, place, tally, body);
      return replies.next(body).value;
    };
    await contestant.start(place, await serveModel(step, { ...contestant, meter: meter.count })).ended;
    tally.bill += meter.bill;
    tally.firstRequestTokens = meter.firstRequestTokens;
    place.remove();
  }
  if (tally.finishedJobs < jobs.length) throw new Error(`${contestant.name} stopped before the end of a job.`);
  return {
    'First request, tokens': tally.firstRequestTokens,
    'Input bill, thousands of tokens': tally.bill / 1000,
    'Edits whose text was forgotten, %': tally.edits ? (100 * tally.forgotten) / tally.edits : undefined,
  };
}
