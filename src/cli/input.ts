// Reading from the user: a task on stdin, or the answer to a question at the terminal.

import { MAX_TASK_CHARS } from '../runtime/plan.ts';
import { UsageError } from '../util/errors.ts';
import { printStderr } from './output.ts';

export const isAtTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export async function askYesNo(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  printStderr(question);
  const answer = await Promise.race([terminal.question('[y]es or [n]o: '), closed]).finally(() => terminal.close());
  return /^\s*y/i.test(answer);
}

async function readStdin(): Promise<string> {
  if (process.stdin.isTTY) printStderr('Type the task, and end it with Ctrl-D.');
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_TASK_CHARS)
      throw new UsageError('The task is longer than 4 MB. Put the bulk in a file, and name that.');
  }
  return new TextDecoder().decode(Buffer.concat(chunks)).replaceAll('\r\n', '\n').trimEnd();
}

/** The text of an argument, where `-` stands for stdin. */
export const argumentOrStdin = async (argument: string): Promise<string> => (argument === '-' ? readStdin() : argument);
