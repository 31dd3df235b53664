// The inspector's HTTP server. It listens on loopback only, and checks each request's host, origin and token.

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
import type { RunSummary } from '../views/overview.ts';
import { findCompactionRemovals, rebuildRequest } from '../views/requests.ts';
import { performAction } from './actions.ts';
import { readChanges } from './changes.ts';
import { readOutputPage, readOutputTail } from './outputs.ts';
import { renderPage } from './page.ts';
import { actionSchema } from './protocol.ts';
import { createOutline, loadStep, type RunOutline } from './reading.ts';
import { searchRun } from './search.ts';
import { type CrashedFilesCache, loadOverview } from './status.ts';
import { createSummarizer } from './summaries.ts';

const MAX_LISTED_RUNS = 300;
const MAX_CACHED_OUTLINES = 8;

export async function serveInspector(app: AppContext, wanted: number): Promise<{ url: string; close(): void }> {
  const token = randomBytes(24).toString('base64url');
  const server = createServer();
  await once(server.listen(wanted, '127.0.0.1'), 'listening').catch((error) => {
    throw new UsageError(`Port ${wanted} cannot be used: ${messageOf(error)}. Choose another --port.`);
  });
  const routes = new Hono()
    .use(secureHeaders({ xFrameOptions: 'DENY' }), requireLocalToken(token), bodyLimit({ maxSize: 2e6 }))
    .get('/', (c) => c.html(renderPage()))
    .route('/api/runs', createRunRoutes({ ...app, states: new Map() }))
    .onError((error, c) => c.text(messageOf(error), error instanceof UsageError ? 400 : 500));
  server.on('request', getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
  return { url, close: () => server.close().closeAllConnections() };
}

/** Any port is accepted in `Host`, so that tunnels work. The token is not a cookie, since cookies go to every port of a host. */
const requireLocalToken =
  (token: string): MiddlewareHandler =>
  async (c, next) => {
    const host = c.req.header('host') ?? '';
    const origin = c.req.header('origin');
    if (!/^(?:127\.0\.0\.1|localhost):\d+$/.test(host) || (origin && origin !== `http://${host}`))
      return c.text('Forbidden.', 403);
    const given = c.req.path === '/' ? c.req.query('token') : c.req.header('authorization')?.replace(/^Bearer /, '');
    c.header('cache-control', 'no-store');
    if (await timingSafeEqual(token, given ?? '')) return next();
    // A link to a step has no token. The page holds no data, and finds the token in a browser that has been given it.
    if (c.req.path === '/') return c.html(renderPage(), 401);
    return c.text('Open the whole address that "longrein ui" has printed.', 401);
  };

function createRunRoutes(app: AppContext): Hono {
  const outlines = new Map<string, RunOutline & CrashedFilesCache>();
  /** The outlines are a least-recently-used cache, in the map's insertion order. */
  function cachedOutline(id: string): RunOutline & CrashedFilesCache {
    const outline = outlines.get(id) ?? createOutline();
    outlines.delete(id);
    outlines.set(id, outline);
    for (const old of [...outlines.keys()].slice(0, -MAX_CACHED_OUTLINES)) outlines.delete(old);
    return outline;
  }
  const numberParam = (c: Context, name: string): number => Number(c.req.param(name) ?? c.req.query(name)) || 0;
  const withRun = (use: (run: StoredRun, c: Context, header: RunHeader) => Promise<unknown>) => async (c: Context) => {
    const header = await findRun(app, c.req.param('id') ?? '');
    const found = await readRun(app, header, (run) => use(run, c, header));
    return found === undefined ? c.text('The run has no such part.', 404) : c.json(found);
  };
  const summarize = createSummarizer(app);

  return new Hono()
    .get('/', async (c) => {
      const all: RunSummary[] = [];
      for (const header of (await app.journal.list()).slice(0, MAX_LISTED_RUNS)) all.push(await summarize(header));
      return c.json(all);
    })
    .get(
      '/:id',
      withRun(async (run, c, header) => {
        const outline = cachedOutline(header.id);
        const rows = (await outline.follow(run)).slice(numberParam(c, 'from'));
        return { ...(await loadOverview(app, header, run, outline)), rows };
      }),
    )
    .get(
      '/:id/steps/:step',
      withRun(async (run, c, header) => {
        const row = (await cachedOutline(header.id).follow(run))[numberParam(c, 'step')];
        const node = c.req.query('node');
        return row && readChanges(app, header, run, (changes) => loadStep(run, changes, row, { node }));
      }),
    )
    .get(
      '/:id/changes',
      withRun((run, _, header) => readChanges(app, header, run, ({ diffs }) => diffs())),
    )
    .get(
      '/:id/diff',
      withRun((run, c, header) =>
        readChanges(app, header, run, async ({ list, diffOf }) => {
          const changes = await list(c.req.query('step') ? numberParam(c, 'step') : undefined);
          const change = changes.find(({ path }) => path === c.req.query('path'));
          return change && diffOf(change);
        }),
      ),
    )
    .get(
      '/:id/requests/:step',
      withRun(({ reader }, c, { id }) => {
        const state = cachedOutline(id).stateBefore(({ steps }) => steps < numberParam(c, 'step') - 1);
        return rebuildRequest(eventsAfter(reader, state.seq), numberParam(c, 'step'), state);
      }),
    )
    .get(
      '/:id/compactions/:seq',
      withRun(({ reader }, c, { id }) => {
        const state = cachedOutline(id).stateBefore(({ seq }) => seq < numberParam(c, 'seq'));
        return findCompactionRemovals(eventsAfter(reader, state.seq), numberParam(c, 'seq'), state);
      }),
    )
    .get(
      '/:id/outputs/:ref{[ch]\\d+}',
      withRun(async ({ reader: { outputs, fetch } }, c) => {
        await fetch?.();
        const ref = c.req.param('ref') ?? '';
        if (c.req.query('from') === 'tail') return readOutputTail(outputs, ref);
        return readOutputPage(outputs, ref, Math.max(0, Math.floor(numberParam(c, 'from'))));
      }),
    )
    .get(
      '/:id/search',
      withRun((run, c) => searchRun(run, c.req.query('q') ?? '', c.req.raw.signal)),
    )
    .post('/:id', async (c) => {
      const { data, error } = actionSchema.safeParse(await c.req.json().catch(() => undefined));
      if (!data)
        throw new UsageError(`That is no action: ${[error.issues[0]?.path, error.issues[0]?.message].join(' ')}`);
      return c.json(await performAction(app, await findRun(app, c.req.param('id')), data));
    });
}
