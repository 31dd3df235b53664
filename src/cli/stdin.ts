// Text on stdin: a task given as `-`, or input that is piped beside a task or a message.
import { fstatSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { DETACHED_FLAG, type StartupMessage } from '../runs/detach.ts';
import { MAX_TASK_CHARS } from '../runtime/plan.ts';
import { UsageError } from '../util/errors.ts';
import { detectImageType } from '../util/images.ts';
import { formatBytes } from '../util/text.ts';
import { decodeForReading } from '../workspace/files/text-file.ts';
import { printStderr } from './output.ts';

/** How long to wait for the first byte, for each later one, and for the end. */
export interface InputWaits {
  firstMs: number;
  nextMs: number;
  totalMs: number;
}

const PIPE_WAITS: InputWaits = { firstMs: 3000, nextMs: 10_000, totalMs: 60_000 };
/** Node gives each program that it starts a socket, and mostly never writes to it. What it does write is there at once. */
const SOCKET_WAITS: InputWaits = { ...PIPE_WAITS, firstMs: 20 };
const HOW_TO_WAIT = 'To wait for all of it, pipe the whole text and give - as the argument.';

/** The text of an argument, where `-` stands for stdin. */
export async function argumentOrStdin(argument: string): Promise<string> {
  if (argument !== '-') return argument;
  if (process.stdin.isTTY) printStderr('Type the text, and end it with Ctrl-D.');
  return decodeInput((await readInput(process.stdin)).bytes);
}

/** A task or a message, followed by whatever is piped beside it. */
export async function argumentWithStdin(argument: string): Promise<string> {
  if (argument === '-') return argumentOrStdin(argument);
  const kind = stdinKind();
  if (!kind) return argument;
  const { bytes, hasEnded } = await readInput(process.stdin, kind === 'socket' ? SOCKET_WAITS : PIPE_WAITS);
  const text = decodeInput(bytes);
  if (!hasEnded) leaveStdinOpen();
  if (!text) {
    if (!hasEnded && kind === 'pipe')
      tell(`Nothing has come on stdin, so it is left out. ${HOW_TO_WAIT} To skip this wait, add </dev/null.`);
    return argument;
  }
  const added = `Added ${formatBytes(bytes.length)} from stdin.`;
  tell(hasEnded ? added : `${added} It has not ended, and the rest is left out. ${HOW_TO_WAIT}`);
  const unfinished = hasEnded ? '' : '\n[The input had not ended here.]';
  return `${argument}\n\n<stdin>\n${text}${unfinished}\n</stdin>`.trimStart();
}

/** Without a message, stdin is not read: in a shell loop over run ids, it holds the other ids. */
export async function optionalArgumentWithStdin(argument: string | undefined): Promise<string | undefined> {
  if (argument !== undefined) return argumentWithStdin(argument);
  const kind = stdinKind();
  if (kind && kind !== 'socket') tell('There is no message, so stdin is not read. To send it, give - as the message.');
  return undefined;
}

/** Undefined for a terminal and for /dev/null. */
function stdinKind(): 'file' | 'pipe' | 'socket' | undefined {
  const stats = fstatSync(0);
  if (stats.isFile()) return 'file';
  if (stats.isFIFO()) return 'pipe';
  return stats.isSocket() ? 'socket' : undefined;
}

/** Reads to the end, or until one of the `waits` is over. */
export function readInput(input: Readable, waits?: InputWaits): Promise<{ bytes: Buffer; hasEnded: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve, reject) => {
    let silence: NodeJS.Timeout | undefined;
    const deadline = waits && setTimeout(() => finish(false), waits.totalMs);
    function stopReading(): void {
      clearTimeout(silence);
      clearTimeout(deadline);
      input.off('data', onData);
    }
    function finish(hasEnded: boolean): void {
      stopReading();
      resolve({ bytes: Buffer.concat(chunks), hasEnded });
    }
    function fail(problem: string): void {
      stopReading();
      input.destroy();
      reject(new UsageError(problem));
    }
    function allowSilence(ms: number | undefined): void {
      clearTimeout(silence);
      const sizeBefore = size;
      // Timers run before input is polled, so on a busy machine one can fire while input is waiting.
      if (ms !== undefined) silence = setTimeout(() => setImmediate(() => size === sizeBefore && finish(false)), ms);
    }
    function onData(chunk: Buffer): void {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_TASK_CHARS) fail('The task is longer than 4 MB. Put the bulk in a file, and name that.');
      else allowSilence(waits?.nextMs);
    }
    input.on('data', onData).once('end', () => finish(true));
    input.on('error', ({ message }) => fail(`stdin cannot be read: ${message}. To leave it out, add </dev/null.`));
    allowSilence(waits?.firstMs);
  });
}

function decodeInput(bytes: Buffer): string {
  const text = decodeForReading(bytes);
  if (detectImageType(bytes) || text.slice(0, 8000).includes('\0'))
    throw new UsageError('What is on stdin is not text. Name its file in the task, or a picture with --image.');
  return text.replaceAll('\r\n', '\n').trimEnd();
}

/** What comes later is drained, so that its writer does not block. The open pipe does not keep this process alive. */
function leaveStdinOpen(): void {
  process.stdin.once('data', () => tell(`Input came on stdin too late, and the model does not get it. ${HOW_TO_WAIT}`));
  process.stdin.unref?.();
}

/** With --detach, the process that the user has started prints it. */
function tell(text: string): void {
  if (process.connected && process.argv.includes(DETACHED_FLAG))
    process.send?.({ progress: text } satisfies StartupMessage, undefined, {}, () => {});
  else printStderr(text);
}
