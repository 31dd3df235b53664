// The contract of a cloud that hosts models. A cloud supplies the address and the credentials; the adapters do the rest.
import { messageOf, UsageError } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import type { Endpoint } from '../endpoint.ts';
import type { HttpClient } from '../http.ts';
import type { Env } from '../providers.ts';

export interface CloudConnection {
  baseUrl: string;
  /** Sends a request with current credentials, so that a token may expire in mid run. */
  send: HttpClient;
}

/** Throws a `UsageError` if the account is not set up. */
export type ConnectToCloud = (endpoint: Endpoint, env: Env, send: HttpClient) => Promise<CloudConnection>;

/** The libraries set no deadline of their own on a credential program, which may wait for a person. */
const CREDENTIALS_TIMEOUT_MS = 60_000;

/**
 * Returns a function that calls `load`, and turns its failure into a `UsageError` with `advice`. At the start of a run
 * that ends the command. Later it counts as an outage, so the run pauses unless the user signs in again in time.
 */
export function credentialLoader<T>(load: () => Promise<T>, advice: string): () => Promise<T> {
  return async () => {
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error('Loading them timed out.')), CREDENTIALS_TIMEOUT_MS);
    });
    try {
      return await Promise.race([load(), deadline]);
    } catch (error) {
      throw new UsageError(`${advice} The cause: ${oneLine(messageOf(error), 300)}`);
    } finally {
      clearTimeout(timer);
    }
  };
}

/** A region becomes part of a host's name. */
export function requireRegionName(region: string): string {
  if (/^[a-z0-9-]+$/.test(region)) return region;
  throw new UsageError(`"${region}" is not the name of a region. Use only small letters, digits and hyphens.`);
}
