// `replay`: prints a stored run step by step, or checks that its requests can be built again.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { eventsAfter } from '../../core/journal.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import type { AppContext } from '../../runtime/contracts.ts';
import { formatDuration } from '../../util/duration.ts';
import { UsageError } from '../../util/errors.ts';
import { pluralize } from '../../util/text.ts';
import { formatReport } from '../../views/report.ts';
import { checkRequests } from '../../views/requests.ts';
import { formatStep, groupBySteps } from '../../views/step.ts';
import { parseWholeNumber } from '../flags.ts';
import { openAppWithCluster } from '../open-app.ts';
import { print, printStderr } from '../output.ts';

export async function replayCommand(
  name: string,
  flags: { to?: string; step?: boolean; check?: boolean },
): Promise<void> {
  const app = await openAppWithCluster();
  await readRun(app, await findRun(app, name), async ({ reader, state, features, isLive, total }) => {
    const to = flags.to === undefined ? Infinity : parseWholeNumber('--to', flags.to);
    if (to > state.steps && to < Infinity) throw new UsageError(`Run ${state.id} has steps 0 to ${state.steps}.`);
    if (flags.check) return checkReplay(app, state.id, to);

    const terminal = flags.step ? createInterface({ input: process.stdin }) : undefined;
    const lines = terminal?.[Symbol.asyncIterator]();
    let number = 0;
    for await (const step of groupBySteps(eventsAfter(reader, 0))) {
      print(`── Step ${number}, at ${formatDuration(step[0]?.elapsed ?? 0)} ──\n\n${formatStep(step)}\n`);
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
      if (number === state.steps) print(formatReport(state, features, isLive, await total()));
      number++;
      if (number > Math.min(to, state.steps)) break;
      if (lines) printStderr('Enter shows the next step, and q ends.');
      const typed = await lines?.next();
      if (typed?.done || /^q/i.test(typed?.value ?? '')) break;
    }
    terminal?.close();
  });
}

/**
 * Exits with 1 at the first request that differs from the one that was sent. Without `--to`, child runs are checked
 * too.
 */
async function checkReplay(app: AppContext, rootId: string, to: number): Promise<void> {
  let matching = 0;
  const ids = [rootId];
  for (const id of ids) {
    const header = await app.journal.find(id);
    if (!header) continue;
    const found = await readRun(app, header, ({ reader, state }) => {
      if (to === Infinity) ids.push(...Object.values(state.children).map((child) => child.id));
      return checkRequests(eventsAfter(reader, 0), to);
    });
    matching += found.same;
    if (!found.differs) continue;
    print(
      `The request for step ${found.differs.step} of run ${id} (event ${found.differs.seq}) differs from what was sent. The ${matching} before it do not.`,
    );
    process.exitCode = 1;
    return;
  }
  print(`${pluralize(matching, 'request')} built again, and none differs from what was sent.`);
}
