// The two ways into the runtime: starting a run, and resuming one. Whatever is wrong with a request is thrown before anything is recorded.
import type { RunHeader } from '../core/journal.ts';
import { UsageError } from '../util/errors.ts';
import type { AppContext, DriverInput, LaunchOptions, RunHandle, Runner } from './contracts.ts';
import { localRunner } from './local-runner.ts';
import { closingOnError } from './opening.ts';
import { planRun } from './plan.ts';
import { leaseForResume, planResume } from './plan-resume.ts';

/** Without `input`, the model loop drives the run. */
export async function startRun(task: string, options: LaunchOptions, input?: DriverInput): Promise<RunHandle> {
  const plan = await planRun(task, options, input);
  return (options.runner ?? localRunner).start(plan, options);
}

/** `message` is the user's, and reopens a run that is done. */
export async function resumeRun(
  header: RunHeader,
  message: string | undefined,
  options: LaunchOptions,
  notices: string[] = [],
): Promise<RunHandle> {
  const runner = runnerFor(options.app, header);
  const leased = await leaseForResume(header, message, options);
  const { writer, features, state } = leased;
  return closingOnError(writer, async () => {
    const plan = await planResume(leased, { message, notices, runner }, options);
    if (plan) return runner.resume(plan, options);
    await writer.close();
    return { header, features, finished: Promise.resolve(state), stop() {} };
  });
}

/** The one place that asks where a stored run executes. */
export function runnerFor({ cluster }: AppContext, header: RunHeader): Runner {
  if (!header.isRemote) return localRunner;
  if (!cluster) throw new UsageError('No cluster is set up. "longrein cluster dev" starts one on this machine.');
  return cluster;
}

/** `action` completes "cannot be", as in "forked". */
export function requireLocal(app: AppContext, header: RunHeader, action: string): void {
  if (runnerFor(app, header).isLocal) return;
  throw new UsageError(
    `Run ${header.id} is on the cluster, and cannot be ${action}. "longrein cluster pull ${header.id}" gets its files.`,
  );
}
