// Done means checked: runs the user's check at the start, and each time the model says it has finished.

import { basename } from 'node:path';
import * as z from 'zod';
import { type Check, checked, checkTimeOf } from '../../core/check.ts';
import { duration } from '../../core/duration.ts';
import { message } from '../../core/events.ts';
import { type Context, defineFeature, deny, stop } from '../../core/feature.ts';
import { offers } from '../../core/host.ts';
import { steady } from '../../core/output.ts';
import { lastStepOf } from '../../core/state.ts';
import { oneLine, tellingLine } from '../../core/text.ts';
import { type CommandEnd, succeeded } from '../../core/workspace.ts';
import { digestOfTree } from '../../workspace/snapshots/digest.ts';
import { digestOf } from '../../workspace/text-file.ts';
import * as words from './words.ts';

/** The run fails when the model has finished this many times in a row with nothing changed. */
const MOST_IDLE_FINISHES = 3;
const SHOWN_AT_FIRST = 4000;

const settings = {
  verify: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'CMD', description: 'the check that must pass for the run to be done' }),
  verifyTimeout: duration.default('10m').meta({ placeholder: 'TIME', description: 'how long the check may take' }),
};

interface Own {
  last?: Check;
  /** Since the last check, the model has made a call that may have changed something. */
  hasActed: boolean;
  /** The check failed at the start, and no file that snapshots follow has changed since. */
  isUnexplained?: boolean;
}
type Here = Context<Own, z.infer<z.ZodObject<typeof settings>>>;

export const verify = defineFeature<Own, typeof settings>({
  name: 'verify',
  settings,
  events: [checked],
  initial: { hasActed: false },

  reduce(own, event) {
    if (checked.is(event)) Object.assign(own, { last: event.data, hasActed: false });
    if (checked.is(event) && event.data.isFirst) own.isUnexplained = !event.data.passed;
    if (event.type === 'files.changed' && event.files.length) own.isUnexplained = false;
    if ((event.type === 'tool.started' && !event.readOnly) || event.type === 'child.started') own.hasActed = true;
    if (event.type === 'run.resumed' && event.settings.verify !== own.last?.command) own.last = undefined;
    const isFreshStart = event.type === 'run.ended' || (event.type === 'message' && event.from === 'user');
    if (isFreshStart && own.last) own.last = { ...own.last, idleFinishes: 0 };
    return own;
  },

  async onStart(context) {
    const { verify: command } = context.settings;
    if (!command || context.own.last) return {};
    const { end, output, ...facts } = await runCheck(command, context);
    const complaint = shellComplaint(end, output, context.run.task);
    if (complaint) return { verdict: stop('settings', words.cannotRun(complaint)) };

    const excerpt = context.host.outputs.excerpt(facts.ref, { limit: SHOWN_AT_FIRST });
    const finding = facts.passed ? words.passesAlready : words.failsAtFirst(facts.result, excerpt);
    const event = checked({ ...facts, isFirst: true, files: '', idleFinishes: 0 });
    return { events: [event, message('verify', `${words.rule(command)}\n\n${finding}`)] };
  },

  async beforeEnd(context) {
    const { verify: command } = context.settings;
    // Another feature may have sent the model back already.
    if (!command || context.run.answer === undefined) return {};
    const { last, hasActed } = context.own;
    const filesBefore = await filesDigest(context);
    const { end: _, output, ...facts } = await runCheck(command, context);
    if (facts.passed) return { events: [checked({ ...facts, isFirst: false, files: '', idleFinishes: 0 })] };

    const idleFinishes = idleness(last, { files: filesBefore, gist: facts.gist, hasActed });
    const events = [checked({ ...facts, isFirst: false, files: await filesDigest(context), idleFinishes })];
    if (idleFinishes >= MOST_IDLE_FINISHES) {
      return { events, verdict: stop('check-failed', words.neverPassed(facts.result)) };
    }
    const standing = {
      isIdle: idleFinishes >= 1,
      isLastChance: idleFinishes + 1 >= MOST_IDLE_FINISHES,
      mayBlock: offers(context.host, 'blocked'),
    };
    return { events, verdict: deny(words.sentBack(command, facts.result, output, standing)) };
  },

  pinned: ({ last }) => last && words.rule(last.command),

  report({ last, hasActed, isUnexplained }) {
    if (!last) return undefined;
    const { command, step, result, lastLine } = last;
    const when = step ? `at step ${step}` : 'at the start';
    const doubt = last.passed && isUnexplained ? words.UNEXPLAINED : '';
    const since = hasActed ? ', and has not run since the last changes' : doubt;
    const text = `${oneLine(command, 100)}: ${last.passed ? 'passed' : `failed (${result})`} ${when}${since}`;
    return { label: 'Check', text, value: { command, passed: last.passed && !hasActed, step, result, lastLine } };
  },
});

type Facts = Omit<Check, 'isFirst' | 'files' | 'idleFinishes'> & { end: CommandEnd; output: string };

async function runCheck(command: string, { host, run, settings }: Here): Promise<Facts> {
  const { ref, end, output } = await host.run(command, {
    timeoutMs: checkTimeOf(run),
    label: 'Checking',
  });
  const gist = digestOf(steady(output));
  const result = words.resultOf(end, settings.verifyTimeout);
  return {
    command,
    step: run.answer === undefined ? run.steps : lastStepOf(run),
    passed: succeeded(end),
    result,
    lastLine: tellingLine(output, 120),
    ref,
    gist,
    end,
    output,
  };
}

/** Finishes in a row that changed nothing. Some of them count for less than one. */
function idleness(last: Check | undefined, now: { files: string; gist: string; hasActed: boolean }): number {
  if (last?.files !== now.files) return 0;
  if (!now.hasActed) return last.idleFinishes + 1;
  // Work in ignored folders shows only in what the check says. But so does a random number, so it cannot count as none.
  const hasMoved = last.gist !== now.gist;
  if (now.files === UNKNOWN) return hasMoved ? 0 : last.idleFinishes + 0.25;
  return last.idleFinishes + (hasMoved ? 0.25 : 1);
}

const UNKNOWN = 'unknown';
const filesDigest = async ({ host }: Here): Promise<string> =>
  digestOfTree(await host.workspace.snapshots.look()) ?? UNKNOWN;

/**
 * A mistake in the check's own text, which no work can mend. A missing program that the task names, or that the check
 * starts in its turn and the model could install, is a failure like any other.
 */
function shellComplaint(end: CommandEnd, output: string, task: string): string | undefined {
  if (end.how !== 'exited' || ![2, 126, 127].includes(end.code)) return undefined;
  const complaints =
    /^bash: (?:eval: )?line \d+: ((\S+): (?:command not found|No such file.*|Permission denied)|syntax error.*|unexpected EOF.*)$/m;
  const [, complaint, program] = complaints.exec(output) ?? [];
  return program && (end.code === 2 || task.includes(basename(program))) ? undefined : complaint;
}
