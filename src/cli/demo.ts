// `demo`: the real loop, tools and check on a small buggy project, with the user's model or with recorded replies.

import { cpSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAppContext } from '../app.ts';
import { BUILTINS } from '../builtins.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { missingFor } from '../models/local/files.ts';
import { scriptedModel } from '../models/scripted.ts';
import { settingsSchema } from '../runtime/features.ts';
import { startRun } from '../runtime/launch.ts';
import { sandboxProblem } from '../runtime/workspace/sandbox.ts';
import { resolveSettings } from '../settings/settings.ts';
import { settingsAt } from '../settings/trust.ts';
import { agrees, downloadCommand, isAtTerminal } from './download.ts';
import { follow } from './drive.ts';
import { type Flags, settingsIn } from './flags.ts';
import { say } from './output.ts';

const DEMO = new URL('../../demo/', import.meta.url);
const TASK = 'Fix the failing date tests. The mistake is in dates.js; leave the tests as they are.';
const CHECK = 'node check.js';
/** Whoever tries a demo has not decided to spend hours on it. */
const MOST_STEPS = 30;

const PLAYING = `No model is set, so this plays recorded, model-written replies, and spends nothing.
The loop, the tools and the check are real. --model local, or PROVIDER/NAME, puts a real model to work.\n`;

const NEXT = `\nFor a real job, set a key such as ANTHROPIC_API_KEY and run this in your project:
  longrein run "fix the failing tests" --verify "npm test"`;

async function wantsLocal(): Promise<boolean> {
  const { home } = createAppContext();
  const what = missingFor(home, 'local');
  const cost = what ? ` That downloads ${what}.` : '';
  if (
    !(await agrees(
      `No model is set. Let a small model on this machine do the job?${cost} Otherwise a recording plays.`,
    ))
  )
    return false;
  if (what) await downloadCommand('local');
  return true;
}

export async function demoCommand(flags: Flags): Promise<void> {
  const schema = settingsSchema(BUILTINS, await loadExtensions(createAppContext()));
  const { layers, warning } = await settingsAt(createAppContext(), schema, settingsIn(flags), flags.trust);
  if (warning) say(warning);
  const isUnset = !resolveSettings(schema, layers).model;
  const isLocal = isUnset && !flags.json && isAtTerminal() && (await wantsLocal());
  const given = [
    ...(isLocal ? [{ name: 'model', value: 'local', source: 'demo' }] : []),
    { name: 'maxSteps', value: MOST_STEPS, source: 'demo' },
    { name: 'lessons', value: 0, source: 'demo' }, // They would be for a folder that no run comes back to.
    ...layers,
    { name: 'verify', value: flags.verify ?? CHECK, source: 'demo' },
  ];
  const isRecorded = isUnset && !isLocal;
  // What the recording does is known, so it should not wait for approvals where no sandbox can start.
  const needsNoSandbox = isRecorded && !flags.permission && (await sandboxProblem(process.env));
  const settings = needsNoSandbox ? [...given, { name: 'permission', value: 'full', source: 'demo' }] : given;
  const replies = JSON.parse(readFileSync(new URL('replies.json', DEMO), 'utf8'));
  const model = isRecorded ? scriptedModel(replies, { id: 'recorded/demo' }) : undefined;

  const folder = mkdtempSync(join(tmpdir(), 'longrein-demo-'));
  cpSync(new URL('project', DEMO), folder, { recursive: true });
  if (isRecorded) say(PLAYING);
  await follow(flags, createAppContext({ folder }), (options) => startRun(TASK, { ...options, settings, model }));
  say(`\nThe project is left in ${folder}.${isRecorded ? NEXT : ''}`);
}
