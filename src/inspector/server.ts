// The inspector's server. It answers only on loopback, to its own name and page, and to whoever has its token.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { timingSafeEqual } from 'hono/utils/buffer';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { findRun, readRun, type StoredRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';
import { type Glance, overviewOf } from '../views/overview.ts';
import { removedBy, requestFor } from '../views/requests.ts';
import { stepsIn, textOfStep } from '../views/step.ts';
import { act } from './actions.ts';
import { pageWith } from './page.ts';
import { action } from './protocol.ts';
import { createOutline, type Outline, overviewFor, stepReader } from './reading.ts';

const MOST_RUNS = 300;
const MOST_OUTLINES = 8;
const LONGEST_OUTPUT = 1e6;

export async function serveInspector(app: AppContext, wanted: number): Promise<{ url: string; close(): void }> {
  const token = randomBytes(24).toString('base64url');
  const server = createServer();
  await once(server.listen(wanted, '127.0.0.1'), 'listening').catch((error) => {
    throw new UsageError(`Port ${wanted} cannot be used: ${messageOf(error)}. Choose another --port.`);
  });
  const routes = new Hono()
    .use(secureHeaders({ xFrameOptions: 'DENY' }), guard(token), bodyLimit({ maxSize: 200_000 }))
    .get('/', (c) => c.html(pageWith()))
    .route('/api/runs', routesFor({ ...app, states: new Map() }))
    .onError((error, c) => c.text(messageOf(error), error instanceof UsageError ? 400 : 500));
  server.on('request', getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
  return { url, close: () => server.close().closeAllConnections() };
}

/** The port may differ, as through a tunnel. The token is in no cookie, since those go to every port of a host. */
const guard =
  (token: string): MiddlewareHandler =>
  async (c, next) => {
    const [host = '', origin] = [c.req.header('host'), c.req.header('origin')];
    if (!/^(?:127\.0\.0\.1|localhost):\d+$/.test(host) || (origin && origin !== `http://${host}`))
      return c.text('Forbidden.', 403);
    const given = c.req.path === '/' ? c.req.query('token') : c.req.header('authorization')?.replace(/^Bearer /, '');
    if (!(await timingSafeEqual(token, given ?? '')))
      return c.text('Open the whole address that "longrein ui" has printed.', 401);
    c.header('cache-control', 'no-store');
    return next();
  };

function routesFor(app: AppContext): Hono {
  const outlines = new Map<string, Outline>();
  function outlineOf(id: string): Outline {
    const outline = outlines.get(id) ?? createOutline();
    outlines.delete(id);
    outlines.set(id, outline);
    for (const old of [...outlines.keys()].slice(0, -MOST_OUTLINES)) outlines.delete(old);
    return outline;
  }
  const number = (c: Context, name: string): number => Number(c.req.param(name) ?? c.req.query(name)) || 0;
  const reading = (use: (run: StoredRun, c: Context, header: RunHeader) => Promise<unknown>) => async (c: Context) => {
    const header = await findRun(app, c.req.param('id') ?? '');
    const found = await readRun(app, header, (run) => use(run, c, header));
    return found === undefined ? c.text('The run has no such part.', 404) : c.json(found);
  };
  const glanceAt = glances(app);

  return new Hono()
    .get('/', async (c) => {
      const all: Glance[] = [];
      for (const header of (await app.journal.list()).slice(0, MOST_RUNS)) all.push(await glanceAt(header));
      return c.json(all);
    })
    .get(
      '/:id',
      reading(async (run, c, { id }) =>
        overviewFor(app, run, (await outlineOf(id).follow(run)).slice(number(c, 'from'))),
      ),
    )
    .get(
      '/:id/steps/:step',
      reading(async (run, c, header) => {
        const row = (await outlineOf(header.id).follow(run))[number(c, 'step')];
        await run.reader.fetch?.();
        return row && stepReader(app, header, run)(row);
      }),
    )
    .get(
      '/:id/requests/:step',
      reading(({ reader }, c, { id }) => {
        const state = outlineOf(id).stateBefore(({ steps }) => steps < number(c, 'step') - 1);
        return requestFor(eventsAfter(reader, state.seq), number(c, 'step'), state);
      }),
    )
    .get(
      '/:id/compactions/:seq',
      reading(({ reader }, c, { id }) => {
        const state = outlineOf(id).stateBefore(({ seq }) => seq < number(c, 'seq'));
        return removedBy(eventsAfter(reader, state.seq), number(c, 'seq'), state);
      }),
    )
    .get(
      '/:id/outputs/:ref{[ch]\\d+}',
      reading(async ({ reader: { outputs, fetch } }, c) => {
        await fetch?.();
        const ref = c.req.param('ref');
        return outputs.excerpt(outputs.size(`${ref}-result`) ? `${ref}-result` : `${ref}`, { limit: LONGEST_OUTPUT });
      }),
    )
    .get(
      '/:id/search',
      reading(async ({ reader }, c) => {
        const wanted = c.req.query('q')?.toLowerCase() ?? '';
        const found: boolean[] = [];
        for await (const step of stepsIn(eventsAfter(reader, 0)))
          found.push(textOfStep(step).toLowerCase().includes(wanted));
        return found.flatMap((isFound, step) => (isFound ? step : []));
      }),
    )
    .post('/:id', async (c) => {
      const { data, error } = action.safeParse(await c.req.json().catch(() => undefined));
      if (!data)
        throw new UsageError(`That is no action: ${[error.issues[0]?.path, error.issues[0]?.message].join(' ')}`);
      return c.json(await act(app, await findRun(app, c.req.param('id')), data));
    });
}

/** A run that has ended is read again only if its journal has grown. */
function glances(app: AppContext): (header: RunHeader) => Promise<Glance> {
  const known = new Map<string, { seq: number; glance: Glance }>();
  async function look(header: RunHeader): Promise<Glance> {
    const old = known.get(header.id);
    const reader = old && (await app.journal.open(header));
    if (reader && !(await reader.events(old.seq).finally(reader.close)).length) return old.glance;
    return readRun(app, header, async ({ state, features, isLive, total }) => {
      const { id, folder, task, model, reason, steps, cost, elapsedMs, standing, kind, at, seq } = overviewOf(
        state,
        features,
        isLive,
        await total(),
      );
      const glance = {
        id,
        folder: header.origin ?? folder,
        task: oneLine(task, 200),
        model,
        reason: oneLine(reason.split('\n')[0] ?? '', 300),
        steps,
        cost,
        elapsedMs,
        standing,
        kind,
        at,
      };
      if (state.ending) known.set(id, { seq, glance });
      return glance;
    });
  }
  return (header) =>
    look(header).catch((error) => {
      const { id, folder, createdAt: at } = header;
      return {
        id,
        folder,
        at,
        standing: 'unreadable',
        reason: messageOf(error),
        kind: 'run',
        task: id,
        model: '',
        steps: 0,
        elapsedMs: 0,
      };
    });
}
