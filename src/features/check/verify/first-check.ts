// The first check: finds out whether the check can run at all, and records the baseline that the work is compared with.
import { basename } from 'node:path';
import { readGitState } from '../../../checks/changes/git-state.ts';
import { listIgnoredPaths } from '../../../checks/changes/ignored-files.ts';
import { fileChanges, loadStartingFiles } from '../../../checks/changes/work.ts';
import { baselineMeasured, checkFinished, startingPointRecorded } from '../../../checks/events.ts';
import { formatFailingTests } from '../../../checks/prompts.ts';
import { type CheckRun, runCheck } from '../../../checks/run-check.ts';
import { message, type NewEvent } from '../../../core/events.ts';
import { type HookResult, stop } from '../../../core/feature.ts';
import * as prompts from './prompts.ts';
import type { VerifyContext } from './state.ts';
import { checkOptions, filesDigest, summarizeCheck } from './summary.ts';

const MAX_OUTPUT_BYTES = 4000;
/** The most paths of each kind that the starting point records. */
const MAX_RECORDED_PATHS = 5000;

export async function runFirstCheck(command: string, context: VerifyContext): Promise<HookResult> {
  const { own, run, host, settings } = context;
  const { snapshots } = host.workspace;
  const checkRun = await runCheck(host, checkOptions(command, context));
  const at = Date.now();
  const shellError = findCommandError(checkRun, run.task);
  if (shellError) return { verdict: stop('settings', prompts.cannotRun(shellError)) };

  // If the check was first given at a resume, the work has begun. The final check then measures the baseline itself.
  const isAtStart = !run.steps && snapshots.list().every(({ step }) => step === 0);
  const before = loadStartingFiles(snapshots);
  if (isAtStart) await snapshots.take({ step: 0, by: 'run' }, { isThorough: true });
  const files = await snapshots.scan();
  const events: NewEvent[] = [];
  if (isAtStart || !files)
    events.push(baselineMeasured({ command, files: filesDigest(files), ref: checkRun.ref, end: checkRun.end }));
  if (files && (isAtStart || !own.start)) {
    const generated = isAtStart ? fileChanges(before, files).map(({ path }) => path) : [];
    const ignored = listIgnoredPaths(host.workspace, files);
    const { head } = await readGitState(host);
    events.push(
      startingPointRecorded({
        at,
        head,
        generated: generated.slice(0, MAX_RECORDED_PATHS),
        ignored: ignored.length > MAX_RECORDED_PATHS ? undefined : ignored,
      }),
    );
  }

  const check = summarizeCheck(command, checkRun, files, context);
  const output = host.outputs.excerpt(checkRun.ref, { limit: MAX_OUTPUT_BYTES });
  const finding = check.passed
    ? prompts.PASSES_ALREADY
    : prompts.failsAtFirst(
        check.result,
        formatFailingTests(checkRun.report),
        output,
        Boolean(settings.knownFailures && check.failing?.length),
      );
  return {
    events: [...events, checkFinished(check), message('verify', `${prompts.checkRule(command)}\n\n${finding}`)],
  };
}

/**
 * The shell's error message, if the check's command has a mistake that no work can fix. A missing program is an
 * ordinary failure if the task names it, or if the check only starts it indirectly and the model could install it.
 */
function findCommandError({ end, output }: CheckRun, task: string): string | undefined {
  if (end.how !== 'exited' || ![2, 126, 127].includes(end.code)) return undefined;
  const errorPattern =
    /^bash: (?:eval: )?line \d+: ((\S+): (?:command not found|No such file.*|Permission denied)|syntax error.*|unexpected EOF.*)$/m;
  const [, shellError, program] = errorPattern.exec(output) ?? [];
  if (program && (end.code === 2 || task.includes(basename(program)))) return undefined;
  return shellError;
}
