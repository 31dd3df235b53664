// `longrein acp`: the Agent Client Protocol, version 1, on stdin and stdout.

import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';
import { createAppContext } from '../app.ts';
import { findRun, listRunsInFolder, readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { newRunId } from '../runtime/plan.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';
import { version } from '../util/version.ts';
import { type AcpSettings, AUTH_METHOD_ID, authMethodsFor, findModelProblem, LOGIN_ADVICE } from './auth.ts';
import { type AcpSession, type AcpSessionOptions, openAcpSession } from './session.ts';

const SESSIONS_PER_PAGE = 50;
const AUTH_REQUIRED = -32000;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

/** Puts an error's text in the JSON-RPC `message`. The SDK would put it in a field that editors do not show. */
const withRpcErrors =
  <Context, Result>(handle: (context: Context) => Promise<Result>) =>
  (context: Context): Promise<Result> =>
    handle(context).catch((error) => {
      if (error instanceof RequestError) throw error;
      throw new RequestError(error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR, messageOf(error));
    });

export async function serveAcp(given: AcpSettings, warn: AcpSessionOptions['warn']): Promise<void> {
  const sessions = new Map<string, AcpSession>();
  function requireSession(id: string): AcpSession {
    const session = sessions.get(id);
    if (!session) throw new UsageError(`There is no open session ${oneLine(id, 60)}. Load it first.`);
    return session;
  }
  function open(options: Omit<AcpSessionOptions, 'settings' | 'trust' | 'warn'>): AcpSession {
    const session = openAcpSession({ ...given, ...options, warn });
    sessions.set(options.id, session);
    // The commands are announced after the reply, since the editor learns the session's id from that reply.
    setTimeout(() => session.announceCommands().catch((error) => warn(messageOf(error))));
    return session;
  }
  async function openAppWithModel(folder: string): Promise<AppContext> {
    const app = createAppContext({ folder });
    const problem = await findModelProblem(app, given);
    if (problem) throw new RequestError(AUTH_REQUIRED, `${problem} ${LOGIN_ADVICE}`);
    return app;
  }

  const connection = agent({ name: 'longrein' })
    .onRequest('initialize', ({ params }) => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: 'longrein', title: 'Longrein', version },
      authMethods: authMethodsFor(params.clientCapabilities),
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
        sessionCapabilities: { list: {} },
      },
    }))
    .onRequest(
      'authenticate',
      withRpcErrors(async ({ params: { methodId } }) => {
        if (methodId !== AUTH_METHOD_ID) throw new UsageError(`The only method to authenticate is ${AUTH_METHOD_ID}.`);
        await openAppWithModel('.');
        return {};
      }),
    )
    .onRequest(
      'session/new',
      withRpcErrors(async ({ params: { cwd, mcpServers }, client }) => {
        const id = newRunId();
        open({ id, app: await openAppWithModel(cwd), mcpServers, client });
        return { sessionId: id };
      }),
    )
    .onRequest(
      'session/load',
      withRpcErrors(async ({ params: { sessionId: id, cwd, mcpServers }, client }) => {
        const app = createAppContext({ folder: cwd });
        // A session that was never given a message has no run yet.
        if (/^[\da-f]{10}$/.test(id) && !(await app.journal.find(id))) {
          open({ id, app, mcpServers, client });
          return {};
        }
        const header = await findRun(app, id);
        if (await readRun(app, header, ({ isLive }) => isLive))
          throw new UsageError(
            `Run ${header.id} is at work. Wait for it, or follow it with: longrein attach ${header.id}`,
          );
        await open({ id, app, header, mcpServers, client }).load();
        return {};
      }),
    )
    .onRequest(
      'session/list',
      withRpcErrors(async ({ params: { cwd, cursor } }) => {
        const app = createAppContext({ folder: cwd ?? '.' });
        const headers = cwd ? await listRunsInFolder(app) : await app.journal.list();
        // The cursor is the id of its page's first run, so runs that start meanwhile do not shift the pages.
        const from = cursor ? headers.findIndex(({ id }) => id === cursor) : 0;
        if (from < 0) throw new UsageError('That cursor is not valid. List the sessions from the start.');
        const found = headers.slice(from, from + SESSIONS_PER_PAGE).map((header) =>
          readRun(app, header, ({ state: { id, task, at } }) => [
            {
              sessionId: id,
              cwd: header.origin ?? header.folder,
              title: oneLine(task, 100),
              updatedAt: new Date(at).toISOString(),
            },
          ]).catch(() => []),
        );
        return { sessions: (await Promise.all(found)).flat(), nextCursor: headers[from + SESSIONS_PER_PAGE]?.id };
      }),
    )
    .onRequest(
      'session/prompt',
      withRpcErrors(async ({ params }) => requireSession(params.sessionId).prompt(params.prompt)),
    )
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  await Promise.race([connection.closed, once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  await Promise.all([...sessions.values()].map((session) => session.close()));
}
