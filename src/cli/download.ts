// Fetching a local model at the terminal: when asked to, or when a run needs one and the user agrees.

import { anchored, download, isLocal, NotDownloadedError } from '../models/local/files.ts';
import { homeOf } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { say, sayInPlace } from './output.ts';

export const isAtTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export async function downloadCommand(model: string): Promise<void> {
  if (!isLocal(model))
    throw new UsageError(`${model} is no local model. Name local, local/OWNER/REPO or a .gguf file.`);
  const line = sayInPlace();
  await download(homeOf(process.env), anchored(model, '.'), process.env, line.show).finally(line.end);
  say(`It is ready: --model ${model}`);
}

export async function agrees(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  say(question);
  const answer = await Promise.race([terminal.question('[y]es or [n]o: '), ended]).finally(() => terminal.close());
  return /^\s*y/i.test(answer);
}

/** Does `work`, after a download if it turns out to need one. */
export async function withDownloads<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof NotDownloadedError) || !isAtTerminal()) throw error;
    if (!(await agrees(`${error.model} needs ${error.what}, kept in ${homeOf(process.env)}. Download that now?`)))
      throw error;
    await downloadCommand(error.model);
    return withDownloads(work);
  }
}
