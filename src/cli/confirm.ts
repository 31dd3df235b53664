// Asking for an approval at the terminal.
import { createInterface } from 'node:readline/promises';
import type { ApprovalAnswer, ApprovalRequest } from '../core/journal.ts';
import { userName } from '../runs/user.ts';
import { say } from './output.ts';

/** After this the run pauses, and frees its folder. */
const PATIENCE_MS = 600_000;

export async function confirm({ what }: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
  say(`\nThe model wants to: ${what}`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = setTimeout(end, PATIENCE_MS);
  signal.addEventListener('abort', end, { signal: over.signal });
  terminal.on('close', end);
  try {
    for (;;) {
      const words = (
        await terminal.question('[y]es, [a]lways, [n]o, or say what to do instead: ', { signal: over.signal })
      ).trim();
      const by = `${userName()} at the terminal`;
      if (/^(?:y|yes|a|always)$/i.test(words)) return { isAllowed: true, isAlways: /^a/i.test(words), by };
      if (words) return { isAllowed: false, by, reason: /^no?$/i.test(words) ? undefined : words };
    }
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    clearTimeout(timer);
    terminal.close();
  }
}
