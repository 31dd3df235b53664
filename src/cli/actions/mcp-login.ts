// `mcp login` and `mcp logout`: OAuth, with the user's browser redirected to a port on loopback.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { auth, extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import { createAppContext } from '../../app.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import type { RemoteMcpServer } from '../../features/mcp/config.ts';
import { loginsFolder } from '../../features/mcp/config.ts';
import { createOAuthProvider, loginFile } from '../../features/mcp/oauth.ts';
import { writeFileAtomic } from '../../formats/user-files.ts';
import { createFetch } from '../../models/http.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { print, printStderr } from '../output.ts';

const LOGIN_TIMEOUT_MS = 300_000;

async function findHttpServer(name: string): Promise<{ server: RemoteMcpServer; file: string }> {
  const extensions = await loadExtensions(createAppContext(), { withCode: false });
  const { servers, warnings } = extensions;
  const server = servers.find((each) => each.name === name);
  if (!server)
    throw new UsageError([`There is no server "${name}". "longrein mcp list" names them.`, ...warnings].join('\n'));
  if (server.type === 'stdio')
    throw new UsageError(`${name} is a program, and has no login. Give it its key in "env".`);
  return { server, file: loginFile(loginsFolder(extensions.place.home), server) };
}

export async function logoutCommand(name: string): Promise<void> {
  const { file } = await findHttpServer(name);
  rmSync(file, { force: true });
  printStderr(`The login to ${name} is forgotten.`);
}

export async function loginCommand(name: string): Promise<void> {
  const { server, file } = await findHttpServer(name);
  const signal = AbortSignal.timeout(LOGIN_TIMEOUT_MS);
  const send = createFetch(process.env);
  const fetchFn: typeof fetch = (url, init) => send(url, { ...init, signal });
  const state = randomUUID();
  const callbackServer = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    const hasExpectedState = query.get('state') === state;
    response.writeHead(hasExpectedState ? 200 : 400, { 'content-type': 'text/plain' });
    response.end(
      hasExpectedState ? 'You can go back to the terminal.' : 'This is not the login that is waited for.',
      () => {
        if (hasExpectedState) callbackServer.emit('answer', query);
      },
    );
  });
  try {
    await once(callbackServer.listen(server.oauth?.callbackPort ?? 0, '127.0.0.1'), 'listening');
    const host = server.oauth?.callbackPort ? 'localhost' : '127.0.0.1';
    const { port } = callbackServer.address() as AddressInfo;
    // The login is held in memory until it has succeeded, so that a failed one leaves the stored one in place.
    const login = { redirectUrl: `http://${host}:${port}/callback` };
    const printLoginUrl = (url: URL): void => {
      printStderr('Open this in your browser:');
      print(url.href);
    };
    const provider = {
      ...createOAuthProvider(
        server,
        () => login,
        (change) => Object.assign(login, change),
        printLoginUrl,
      ),
      state: () => state,
    };

    const challenge = await fetchFn(server.url, {
      method: server.type === 'sse' ? 'GET' : 'POST',
      headers: server.headers,
    });
    await challenge.body?.cancel();
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge);
    const options = { serverUrl: server.url, resourceMetadataUrl, scope, fetchFn };
    await auth(provider, options);
    const [query]: URLSearchParams[] = await once(callbackServer, 'answer', { signal });
    const authorizationCode = query?.get('code');
    if (!authorizationCode)
      throw new Error(query?.get('error_description') ?? query?.get('error') ?? 'no code came back');
    await auth(provider, { ...options, authorizationCode, iss: query?.get('iss') ?? undefined });
    writeFileAtomic(file, JSON.stringify(login));
    printStderr(`Logged in to ${name}.`);
  } catch (error) {
    throw new UsageError(
      `The login to ${name} failed: ${signal.aborted ? 'five minutes have passed' : messageOf(error)}`,
    );
  } finally {
    callbackServer.close().closeAllConnections();
  }
}
