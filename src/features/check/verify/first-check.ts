// The first check: finds out whether the check can run at all, and records the baseline that the work is compared with.
import { basename } from 'node:path';
import { began, checked, measured } from '../../../checks/events.ts';
import { gitStateOf } from '../../../checks/git-state.ts';
import { ignoredEntries } from '../../../checks/ignored-files.ts';
import { failingTests } from '../../../checks/prompts.ts';
import { type CheckRun, runCheck } from '../../../checks/run-check.ts';
import { fileChanges, startingFiles } from '../../../checks/work.ts';
import { message, type NewEvent } from '../../../core/events.ts';
import { type HookResult, stop } from '../../../core/feature.ts';
import * as prompts from './prompts.ts';
import type { VerifyContext } from './state.ts';
import { checkOptions, filesDigest, summaryOf } from './summary.ts';

const SHOWN_BYTES = 4000;
/** The most paths of each kind that the starting point records. */
const MAX_PATHS = 5000;

export async function runFirstCheck(command: string, context: VerifyContext): Promise<HookResult> {
  const { own, run, host, settings } = context;
  const { snapshots } = host.workspace;
  const ran = await runCheck(host, checkOptions(command, context));
  const at = Date.now();
  const complaint = shellComplaint(ran, run.task);
  if (complaint) return { verdict: stop('settings', prompts.cannotRun(complaint)) };

  // If the check was first given at a resume, the work has begun. The final check then measures the baseline itself.
  const isAtStart = !run.steps && snapshots.list().every(({ step }) => step === 0);
  const before = startingFiles(snapshots);
  if (isAtStart) await snapshots.take({ step: 0, by: 'run' }, { isThorough: true });
  const files = await snapshots.scan();
  const events: NewEvent[] = [];
  if (isAtStart || !files) events.push(measured({ command, files: filesDigest(files), ref: ran.ref, end: ran.end }));
  if (files && (isAtStart || !own.start)) {
    const generated = isAtStart ? fileChanges(before, files).map(({ path }) => path) : [];
    const ignored = ignoredEntries(host.workspace, files);
    const { head } = await gitStateOf(host);
    events.push(
      began({
        at,
        head,
        generated: generated.slice(0, MAX_PATHS),
        ignored: ignored.length > MAX_PATHS ? undefined : ignored,
      }),
    );
  }

  const check = summaryOf(command, ran, files, context);
  const output = host.outputs.excerpt(ran.ref, { limit: SHOWN_BYTES });
  const finding = check.passed
    ? prompts.passesAlready
    : prompts.failsAtFirst(
        check.result,
        failingTests(ran.report),
        output,
        Boolean(settings.knownFailures && check.failing?.length),
      );
  return { events: [...events, checked(check), message('verify', `${prompts.rule(command)}\n\n${finding}`)] };
}

/**
 * The shell's error message, if the check's command has a mistake that no work can fix. A missing program is an
 * ordinary failure if the task names it, or if the check only starts it indirectly and the model could install it.
 */
function shellComplaint({ end, output }: CheckRun, task: string): string | undefined {
  if (end.how !== 'exited' || ![2, 126, 127].includes(end.code)) return undefined;
  const complaints =
    /^bash: (?:eval: )?line \d+: ((\S+): (?:command not found|No such file.*|Permission denied)|syntax error.*|unexpected EOF.*)$/m;
  const [, complaint, program] = complaints.exec(output) ?? [];
  if (program && (end.code === 2 || task.includes(basename(program)))) return undefined;
  return complaint;
}
