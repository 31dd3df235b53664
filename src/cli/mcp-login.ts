// `mcp login`: OAuth, with the user's browser coming back to a port on loopback.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { auth, extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import { createAppContext } from '../app.ts';
import { loadExtensions } from '../extensions/installed.ts';
import type { Remote } from '../features/mcp/config.ts';
import { loginsFolder } from '../features/mcp/config.ts';
import { loginFile, providerOf } from '../features/mcp/oauth.ts';
import { writeWhole } from '../formats/user-files.ts';
import { fetchFor } from '../models/http.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { print, say } from './output.ts';

const PATIENCE_MS = 300_000;

async function remote(name: string): Promise<{ server: Remote; file: string }> {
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
  rmSync((await remote(name)).file, { force: true });
  say(`The login to ${name} is forgotten.`);
}

export async function loginCommand(name: string): Promise<void> {
  const { server, file } = await remote(name);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const send = fetchFor(process.env);
  const fetchFn: typeof fetch = (url, init) => send(url, { ...init, signal });
  const state = randomUUID();
  const listener = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    const isOurs = query.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain' });
    response.end(
      isOurs ? 'You can go back to the terminal.' : 'This is not the login that is waited for.',
      () => isOurs && listener.emit('answer', query),
    );
  });
  try {
    await once(listener.listen(server.oauth?.callbackPort ?? 0, '127.0.0.1'), 'listening');
    // Kept aside until it is whole, so that a failed login leaves the old one.
    const login = {
      redirectUrl: `http://${server.oauth?.callbackPort ? 'localhost' : '127.0.0.1'}:${(listener.address() as AddressInfo).port}/callback`,
    };
    const invite = (url: URL): void => {
      say('Open this in your browser:');
      print(url.href);
    };
    const provider = {
      ...providerOf(
        server,
        () => login,
        (change) => Object.assign(login, change),
        invite,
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
    const [query]: URLSearchParams[] = await once(listener, 'answer', { signal });
    const authorizationCode = query?.get('code');
    if (!authorizationCode)
      throw new Error(query?.get('error_description') ?? query?.get('error') ?? 'no code came back');
    await auth(provider, { ...options, authorizationCode, iss: query?.get('iss') ?? undefined });
    writeWhole(file, JSON.stringify(login));
    say(`Logged in to ${name}.`);
  } catch (error) {
    throw new UsageError(
      `The login to ${name} failed: ${signal.aborted ? 'five minutes have passed' : messageOf(error)}`,
    );
  } finally {
    listener.close().closeAllConnections();
  }
}
