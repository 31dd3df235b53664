// What is kept of a login to a server. A run only uses and refreshes it; logging in needs a person.
import { join } from 'node:path';
import {
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { readText, writeWhole } from '../../formats/user-files.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { Remote } from './config.ts';

interface Login {
  redirectUrl?: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

/** By the URL, so that a folder cannot get at a token by giving its own server the same name. */
export const loginFile = (logins: string, { url }: Remote): string => join(logins, `${digestOf(url)}.json`);

export function storedLogin(server: Remote, logins: string): OAuthClientProvider | undefined {
  const file = loginFile(logins, server);
  // Read each time: another run may have used the refresh token up, and stored the next.
  const read = (): Login => (statOf(file) ? (parseJson(readText(file)) as Login) : undefined) ?? {};
  if (!read().tokens) return undefined;
  return providerOf(
    server,
    read,
    (change) => writeWhole(file, JSON.stringify({ ...read(), ...change })),
    () => {
      throw new UnauthorizedError();
    },
  );
}

export function providerOf(
  { oauth }: Remote,
  read: () => Login,
  write: (change: Login) => void,
  redirectToAuthorization: (url: URL) => void,
): OAuthClientProvider {
  const { redirectUrl = '' } = read();
  const given = oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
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
      token_endpoint_auth_method: given?.client_secret ? 'client_secret_post' : 'none',
    },
    clientInformation: () => read().client ?? given,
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
