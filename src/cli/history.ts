// `replay`, `fork` and `export`.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { forkRun } from '../runs/fork.ts';
import { findRun, readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { formatDuration } from '../util/duration.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { count } from '../util/text.ts';
import { version } from '../util/version.ts';
import { trajectoryOf } from '../views/atif.ts';
import { reportText } from '../views/report.ts';
import { checkRequests } from '../views/requests.ts';
import { stepsIn, textOfStep } from '../views/step.ts';
import { openAppWithCluster } from './app.ts';
import { follow, readStdin } from './drive.ts';
import { type Flags, wholeNumber } from './flags.ts';
import { print, printJson, printWhole, say } from './output.ts';

export async function replayCommand(
  name: string,
  flags: { to?: string; step?: boolean; check?: boolean },
): Promise<void> {
  const app = await openAppWithCluster();
  await readRun(app, await findRun(app, name), async ({ reader, state, features, isLive, total }) => {
    const to = flags.to === undefined ? Infinity : wholeNumber('--to', flags.to);
    if (to > state.steps && to < Infinity) throw new UsageError(`Run ${state.id} has steps 0 to ${state.steps}.`);
    if (flags.check) return check(app, state.id, to);

    const keys = flags.step ? createInterface({ input: process.stdin }) : undefined;
    const lines = keys?.[Symbol.asyncIterator]();
    let number = 0;
    for await (const step of stepsIn(eventsAfter(reader, 0))) {
      print(`── Step ${number}, at ${formatDuration(step[0]?.elapsed ?? 0)} ──\n\n${textOfStep(step)}\n`);
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
      if (number++ === state.steps) print(reportText(state, features, isLive, await total()));
      if (number > Math.min(to, state.steps)) break;
      if (lines) say('Enter shows the next step, and q ends.');
      const typed = await lines?.next();
      if (typed?.done || /^q/i.test(typed?.value ?? '')) break;
    }
    keys?.close();
  });
}

async function check(app: AppContext, top: string, to: number): Promise<void> {
  let same = 0;
  const ids = [top];
  for (const id of ids) {
    const header = await app.journal.find(id);
    const found =
      header &&
      (await readRun(app, header, ({ reader, state }) => {
        if (to === Infinity) ids.push(...Object.values(state.children).map((child) => child.id));
        return checkRequests(eventsAfter(reader, 0), to);
      }));
    same += found?.same ?? 0;
    if (!found?.differs) continue;
    print(
      `The request for step ${found.differs.step} of run ${id} (event ${found.differs.seq}) differs from what was sent. The ${same} before it do not.`,
    );
    process.exitCode = 1;
    return;
  }
  print(`${count(same, 'request')} built again, and none differs from what was sent.`);
}

type ForkFlags = Flags & { at: string; into: string; result?: string; call?: string };

export async function forkCommand(name: string, words: string | undefined, flags: ForkFlags): Promise<void> {
  const app = await openAppWithCluster();
  const from = await findRun(app, name);
  if (flags.call && flags.result === undefined) throw new UsageError('--call needs a --result to put in its place.');
  const text = flags.result === '-' ? await readStdin() : flags.result;
  const result = text === undefined ? undefined : { ref: flags.call, text };
  const fork = { step: wholeNumber('--at', flags.at), into: flags.into, words, result };
  await follow(flags, app, (options) => forkRun(from, fork, options));
}

export async function exportCommand(name: string, { format }: { format: string }): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  if (format === 'atif') printJson(await atifOf(app, header));
  else if (format === 'html') printWhole(await (await import('../inspector/export.ts')).pageOfRun(app, header));
  else await printEvents(app, header);
}

const atifOf = (app: AppContext, header: RunHeader): Promise<JsonObject> =>
  readRun(app, header, async ({ reader, state, total }) =>
    trajectoryOf({
      state,
      version,
      total: await total(),
      events: eventsAfter(reader, 0),
      child: (id) => app.journal.find(id).then((child) => child && atifOf(app, child)),
    }),
  );

/** Its own, and then those of each run below it. */
const printEvents = (app: AppContext, header: RunHeader): Promise<void> =>
  readRun(app, header, async ({ reader, state }) => {
    for await (const event of eventsAfter(reader, 0)) printJson({ run: header.id, ...event });
    for (const { id } of Object.values(state.children)) {
      const child = await app.journal.find(id);
      if (child) await printEvents(app, child);
    }
  });
