// Asking the user a question at the terminal.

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
