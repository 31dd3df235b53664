// Notifies the user's command or webhook that a run has ended or needs approval.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { withoutApiKeys } from '../models/providers.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { lazyFetch } from '../runtime/models.ts';
import type { RunSettings } from '../settings/settings.ts';
import { messageOf } from '../util/errors.ts';
import { findProgram } from '../util/paths.ts';
import { oneLine } from '../util/text.ts';
import type { Report } from '../views/report.ts';
import { jsonLine, printable } from '../views/terminal.ts';
import { sendSignal } from '../workspace/process/process-tree.ts';
import { withTrustedPath } from '../workspace/process/project-environment.ts';

const TIMEOUT_MS = 10_000;

/** Chat services show the field `text`, and would treat <…> and @… in it as links and mentions. */
const escapeForChat = (text: string): string =>
  text.replaceAll('<', '‹').replaceAll('>', '›').replaceAll('@', '@\u200b');

/** Returns a warning for each notification that failed. */
export async function notify(
  report: Report,
  { notifyCommand, notifyUrl }: RunSettings,
  app: AppContext,
): Promise<string[]> {
  const { id, outcome, cause, reason, task, folder } = report;
  const status = cause === 'approval' ? 'needs approval' : outcome;
  const text = printable(`Longrein ${id} ${status}: ${oneLine(task, 100)}\n${oneLine(reason, 500)}`);
  const body = jsonLine({ text: escapeForChat(text), ...report });
  const signal = AbortSignal.timeout(TIMEOUT_MS);

  async function runCommand(command: string): Promise<void> {
    const inherited = withoutApiKeys(app.env);
    const env = {
      ...inherited,
      RUN_ID: id,
      RUN_OUTCOME: outcome,
      RUN_CAUSE: cause,
      RUN_TEXT: text,
    };
    const child = spawn(findProgram('bash', withTrustedPath(env)) ?? 'bash', ['-c', command], {
      cwd: folder,
      env,
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    child.stdin.on('error', () => {}).end(`${body}\n`);
    const [code] = await once(child, 'exit', { signal }).catch((error) => {
      if (child.pid) sendSignal(-child.pid, 'SIGKILL');
      throw signal.reason ?? error;
    });
    if (code !== 0) throw new Error(`exit ${code}`);
  }

  async function postWebhook(urlOrVariable: string): Promise<void> {
    const url = urlOrVariable.startsWith('$') ? app.env[urlOrVariable.slice(1)] : urlOrVariable;
    if (!url || !URL.canParse(url)) throw new Error(`${urlOrVariable} holds no URL`);
    const headers = { 'content-type': 'application/json' };
    const response = await lazyFetch(app.env)(url, { method: 'POST', headers, body, signal });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`status ${response.status}`);
  }

  const failure = (flag: string) => (error: unknown) => `${flag} failed: ${messageOf(error)}.`;
  const problems = await Promise.all([
    notifyCommand ? runCommand(notifyCommand).catch(failure('--notify-command')) : undefined,
    notifyUrl ? postWebhook(notifyUrl).catch(failure('--notify-url')) : undefined,
  ]);
  return problems.filter((problem) => typeof problem === 'string');
}
