// Asking the user at the terminal to approve a call.
import type { ApprovalAnswer, ApprovalRequest } from '../../core/journal.ts';
import { userName } from '../../runs/user.ts';
import { printStderr } from '../output.ts';

/** Without an answer in this time, the run pauses and frees its directory. */
const ANSWER_TIMEOUT_MS = 600_000;

/** Returns undefined if the time runs out or stdin ends. */
export async function askApproval(
  { what, always, diff }: ApprovalRequest,
  signal: AbortSignal,
): Promise<ApprovalAnswer | undefined> {
  printStderr(`\nThe model wants to: ${what}`);
  if (diff) printStderr(diff);
  if (always) printStderr(`"Always" allows, in this project, ${always}.`);
  const choices = `[y]es, ${always ? '[a]lways, ' : ''}[n]o, or say what to do instead: `;
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const waiting = new AbortController();
  const stopWaiting = (): void => waiting.abort();
  const timer = setTimeout(stopWaiting, ANSWER_TIMEOUT_MS);
  signal.addEventListener('abort', stopWaiting, { signal: waiting.signal });
  terminal.on('close', stopWaiting);
  try {
    for (;;) {
      const line = await terminal.question(choices, { signal: waiting.signal });
      const reply = line.trim();
      const by = `${userName()} at the terminal`;
      if (/^(?:y|yes|a|always)$/i.test(reply)) return { isAllowed: true, isAlways: /^a/i.test(reply), by };
      if (reply) return { isAllowed: false, by, reason: /^no?$/i.test(reply) ? undefined : reply };
    }
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    clearTimeout(timer);
    terminal.close();
  }
}
