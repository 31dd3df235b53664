// Running projects, graphs and queues in this process, and scripting a model for many runs at once.
import { readFileSync } from 'node:fs';
import { createAppContext } from '../../src/app.ts';
import { readGraph } from '../../src/drivers/graph/read.ts';
import { defined } from '../../src/drivers/graph/state.ts';
import { queueListed } from '../../src/drivers/queue/events.ts';
import { parseTaskList } from '../../src/drivers/queue/list/read.ts';
import { startRun } from '../../src/runtime/launch.ts';
import { ensureRepository, findQueueBase } from '../../src/runtime/workspace/worktree.ts';
import { scriptedModel } from '../../src/testing.ts';
import { buildReport } from '../../src/views/report.ts';

/** `kind` is `project`, `graph` (of job.yaml), `queue` (of the file `tasks`) or `run`. */
export async function launch(kind, app, model, given = {}) {
  const settings = Object.entries(given).map(([name, value]) => ({ name, value, source: 'test' }));
  const programs = {
    run: async () => undefined,
    project: async () => ({ name: kind, prepare: (all) => ensureRepository(app, all) }),
    queue: async () => {
      const tasks = parseTaskList(readFileSync(`${app.folder}/tasks`, 'utf8'), 'tasks', { mask: app.masker.evident });
      return { name: kind, events: [queueListed({ ...(await findQueueBase(app)), tasks })] };
    },
    graph: async () => ({
      name: kind,
      events: [defined(await readGraph(`${app.folder}/job.yaml`, ['read', 'grep', 'bash']))],
    }),
  };
  const run = await startRun('Reach the goal.', { app, settings, model }, await programs[kind]());
  return buildReport(await run.finished, run.features);
}

export async function job(kind, { folder, env }, script = [], settings = {}) {
  const model = scriptedModel(script);
  return { report: await launch(kind, createAppContext({ folder, env }), model, settings), requests: model.requests };
}

export const taskOf = ({ messages }) => messages[0].text;

/**
 * Each run gets the replies of the first entry whose text its task has, and then "Done.". A reply may be a function of
 * the request. It goes by the request alone, so it serves a resumed run too.
 */
export const cast =
  (parts, aside = (_request) => 'No idea.') =>
  (request) => {
    if (request.purpose !== 'step') return aside(request);
    const [, replies = []] = Object.entries(parts).find(([text]) => taskOf(request).includes(text)) ?? [];
    const step = request.messages.filter(({ role }) => role === 'assistant').length;
    const reply = replies[step] ?? 'Done.';
    return typeof reply === 'function' ? reply(request) : reply;
  };

/** The requests of the runs whose task has `text`. */
export const of = (requests, text) => requests.filter((each) => each.purpose === 'step' && taskOf(each).includes(text));
export const runsOf = (requests, text) => new Set(of(requests, text).map(({ run }) => run)).size;

export const REFUSAL = { failure: { kind: 'wrong-request', message: 'The account is suspended.' } };
export const COMMIT = 'git add -A && git -c user.name=U -c user.email=u@example.com commit -qm';
