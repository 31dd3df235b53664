// Stores the OAuth login to an MCP server. A run only uses and refreshes a login, since logging in needs a person.
import { join } from 'node:path';
import {
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { readText, writeFileAtomic } from '../../formats/user-files.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { RemoteMcpServer } from './config.ts';

interface StoredLogin {
  redirectUrl?: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

/**
 * A login is stored by the server's URL, so that a project cannot obtain a token by giving its own server the same
 * name.
 */
export const loginFile = (logins: string, { url }: RemoteMcpServer): string => join(logins, `${digestOf(url)}.json`);

export function loadStoredLogin(server: RemoteMcpServer, logins: string): OAuthClientProvider | undefined {
  const file = loginFile(logins, server);
  // The file is read each time, because another run may have used the refresh token and stored a new one.
  function read(): StoredLogin {
    if (!statOf(file)) return {};
    return (parseJson(readText(file)) as StoredLogin | undefined) ?? {};
  }
  if (!read().tokens) return undefined;
  return createOAuthProvider(
    server,
    read,
    (change) => writeFileAtomic(file, JSON.stringify({ ...read(), ...change })),
    () => {
      throw new UnauthorizedError();
    },
  );
}

export function createOAuthProvider(
  { oauth }: RemoteMcpServer,
  read: () => StoredLogin,
  write: (change: StoredLogin) => void,
  redirectToAuthorization: (url: URL) => void,
): OAuthClientProvider {
  const { redirectUrl = '' } = read();
  const configuredClient = oauth?.clientId
    ? { client_id: oauth.clientId, client_secret: oauth.clientSecret }
    : undefined;
  let verifier = '';
  return {
    redirectUrl,
    redirectToAuthorization,
    sdkLogger: {},
    clientMetadata: {
      client_name: 'Longrein',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: configuredClient?.client_secret ? 'client_secret_post' : 'none',
    },
    clientInformation: () => read().client ?? configuredClient,
    saveClientInformation: (client) => write({ client }),
    tokens: () => read().tokens,
    saveTokens: (tokens) => write({ tokens }),
    discoveryState: () => read().discovery,
    saveDiscoveryState: (discovery) => write({ discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
  };
}
