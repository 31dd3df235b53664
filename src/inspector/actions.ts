// Carries out the actions of the inspector's buttons. A run that is resumed or forked gets its own process.

import { dirname, resolve } from 'node:path';
import { rootOf } from '../core/children.ts';
import type { RunHeader } from '../core/journal.ts';
import { detach } from '../runs/detach.ts';
import { sendBackToLiveQueue } from '../runs/queue.ts';
import { rollBack } from '../runs/rollback.ts';
import { answerApproval, cancelRun, findRun, readRun, steerRun } from '../runs/runs.ts';
import { userName } from '../runs/user.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { formatList, pluralize } from '../util/text.ts';
import type { InspectorAction, InspectorActionResult } from './protocol.ts';

export async function performAction(
  app: AppContext,
  header: RunHeader,
  action: InspectorAction,
): Promise<InspectorActionResult> {
  const resume = (...args: string[]): Promise<string> => detach(['resume', '--', rootOf(header.id), ...args], app);
  switch (action.kind) {
    case 'answer': {
      const { isAllowed, isAlways, reason } = action;
      await answerApproval(
        app,
        header,
        { isAllowed, isAlways, reason: reason || undefined, by: `${userName()} in the inspector` },
        action,
      );
      const text = isAllowed ? 'Approved' : 'Denied';
      if (await readRun(app, await findRun(app, rootOf(header.id)), ({ isLive }) => isLive))
        return { text: `${text}.` };
      await resume().catch((error) =>
        Promise.reject(new UsageError(`${text}, but the run cannot go on. ${error.message}`)),
      );
      return { text: `${text}. The run goes on.` };
    }
    case 'say': {
      const isSteering = header.id !== rootOf(header.id) || (await readRun(app, header, ({ isLive }) => isLive));
      if (isSteering) await steerRun(app, header, action.words ?? '');
      else await resume(...(action.words ? [action.words] : []));
      return { text: isSteering ? 'It gets the message at its next step.' : 'The run goes on.' };
    }
    case 'send-back': {
      const message = `${action.task}: ${action.words}`;
      const isTaken = await sendBackToLiveQueue(app, header, message);
      if (!isTaken) await resume(...(isTaken === false ? [] : [message]));
      return { text: 'Sent back.' };
    }
    case 'cancel':
      return { text: (await cancelRun(app, header)) ? 'Cancelled.' : 'It had already stopped.' };
    case 'rollback': {
      const result = await rollBack(app, header, { to: action.step, force: action.force });
      if (result.kind === 'conflict') return { text: 'Nothing was rolled back.', conflicts: result.paths };
      const missed = result.uncovered.length ? ` Not covered: ${formatList(result.uncovered, 5)}.` : '';
      return {
        text: `${pluralize(result.paths.length, 'file')} restored.${missed} To undo that: longrein rollback ${header.id} --undo`,
      };
    }
    case 'fork': {
      const { step, into, model, words } = action;
      const flags = [
        `--at=${step}`,
        `--into=${resolve(dirname(header.folder), into.replace(/^~(?=\/|$)/, app.env.HOME ?? '~'))}`,
        ...(model ? [`--model=${model}`] : []),
      ];
      return {
        text: 'Forked.',
        open: await detach(['fork', ...flags, '--', header.id, ...(words ? [words] : [])], app),
      };
    }
  }
}
