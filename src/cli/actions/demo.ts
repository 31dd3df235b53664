// `demo`: the real loop, tools and check on a small buggy project, with the user's model or with recorded replies.

import { cpSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAppContext } from '../../app.ts';
import { BUILTINS } from '../../builtins.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { describeMissingDownloads } from '../../models/local/download.ts';
import { scriptedModel } from '../../models/scripted.ts';
import { settingsSchema } from '../../runtime/features.ts';
import { startRun } from '../../runtime/launch.ts';
import { findSandboxProblem } from '../../runtime/workspace/sandbox.ts';
import { resolveSettings } from '../../settings/settings.ts';
import { loadSettings } from '../../settings/trust.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { askYesNo, isAtTerminal } from '../input.ts';
import { printStderr } from '../output.ts';
import { DEMO_URL } from '../shipped-files.ts';
import { downloadCommand } from './download.ts';

const TASK = 'Fix the failing date tests. The mistake is in dates.js; leave the tests as they are.';
const CHECK = 'node check.js';
/** Whoever tries a demo has not decided to spend hours on it. */
const MAX_STEPS = 30;

const RECORDING_NOTICE = `No model is set, so this plays recorded, model-written replies, and spends nothing.
The loop, the tools and the check are real. --model local, or PROVIDER/NAME, puts a real model to work.\n`;

const NEXT_STEPS_HINT = `\nFor a real job, set a key such as ANTHROPIC_API_KEY and run this in your project:
  longrein run "fix the failing tests" --verify "npm test"`;

/** Returns whether the user accepts a local model, which has then been downloaded. */
async function offerLocalModel(): Promise<boolean> {
  const { home } = createAppContext();
  const missing = describeMissingDownloads(home, 'local');
  const cost = missing ? ` That downloads ${missing}.` : '';
  const question = `No model is set. Let a small model on this machine do the job?${cost} Otherwise a recording plays.`;
  if (!(await askYesNo(question))) return false;
  if (missing) await downloadCommand('local');
  return true;
}

export async function demoCommand(flags: Flags): Promise<void> {
  const schema = settingsSchema(BUILTINS, await loadExtensions(createAppContext()));
  const { layers, claudeLayers, warning } = await loadSettings(
    createAppContext(),
    schema,
    settingsFromFlags(flags),
    flags.trust,
  );
  if (warning) printStderr(warning);
  const hasNoModel = !resolveSettings(schema, layers).model;
  const isLocal = hasNoModel && !flags.json && isAtTerminal() && (await offerLocalModel());
  const given = [
    ...(isLocal ? [{ name: 'model', value: 'local', source: 'demo' }] : []),
    { name: 'maxSteps', value: MAX_STEPS, source: 'demo' },
    { name: 'lessons', value: 0, source: 'demo' }, // No later run would use lessons about a temporary directory.
    ...layers.filter((layer) => !claudeLayers.includes(layer)), // The run reads those that hold in its own folder.
    { name: 'verify', value: flags.verify ?? CHECK, source: 'demo' },
    { name: 'agent', value: flags.agent ?? null, source: 'demo' },
  ];
  const isRecorded = hasNoModel && !isLocal;
  // What the recording does is known, so it should not wait for approvals where no sandbox can start.
  const skipsSandbox = isRecorded && !flags.permission && (await findSandboxProblem(process.env));
  const settings = skipsSandbox ? [...given, { name: 'permission', value: 'full', source: 'demo' }] : given;
  const replies = JSON.parse(readFileSync(new URL('replies.json', DEMO_URL), 'utf8'));
  const model = isRecorded ? scriptedModel(replies, { id: 'recorded/demo' }) : undefined;

  const folder = mkdtempSync(join(tmpdir(), 'longrein-demo-'));
  cpSync(new URL('project', DEMO_URL), folder, { recursive: true });
  if (isRecorded) printStderr(RECORDING_NOTICE);
  await runInForeground(flags, createAppContext({ folder }), (options) =>
    startRun(TASK, { ...options, settings, model }),
  );
  printStderr(`\nThe project is left in ${folder}.${isRecorded ? NEXT_STEPS_HINT : ''}`);
}
