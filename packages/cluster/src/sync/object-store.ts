// Signed requests to an S3-compatible object store, with retries.

import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import pLimit from 'p-limit';
import { messageOf, StorageError } from '../../../../src/util/errors.ts';
import type { ClusterConfig } from '../config.ts';

const MAX_PARALLEL_REQUESTS = 8;
const REQUEST_TIMEOUT_MS = 300_000;
const MAX_ATTEMPTS = 8;

/** Returns the body of the response. */
type ObjectRequest = (method: string, key: string, body?: Buffer) => Promise<Buffer>;

export function createObjectStore(s3: ClusterConfig['s3'], httpFetch: typeof fetch): ObjectRequest {
  const limit = pLimit(MAX_PARALLEL_REQUESTS);
  const signer = s3 && new AwsClient({ ...s3, service: 's3' });

  async function request(method: string, key: string, body?: Buffer): Promise<Buffer> {
    if (!signer) throw new StorageError("This run's files are in an object store. Add its s3 section to cluster.yaml.");
    for (let attempt = 1; ; attempt++) {
      const { url, headers } = await signer.sign(`${s3.url}/${key}`, { method });
      const options = {
        method,
        body,
        headers: Object.fromEntries(headers),
        signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      };
      // Status 0 stands for a network failure, with its message as the body.
      const { status, bytes } = await httpFetch(url, options)
        .then(async (response) => ({ status: response.status, bytes: Buffer.from(await response.arrayBuffer()) }))
        .catch((error) => ({ status: 0, bytes: Buffer.from(messageOf(error.cause ?? error)) }));
      if (status >= 200 && status < 300) return bytes;
      const isTransient = status === 0 || status === 429 || status >= 500;
      if (!isTransient || attempt >= MAX_ATTEMPTS) {
        const why = status ? `HTTP ${status} ${/<Code>(\w+)/.exec(String(bytes))?.[1] ?? ''}`.trim() : bytes;
        throw new StorageError(
          `The object store at ${s3.url} cannot be used: ${why}. Look at it, and at cluster.yaml.`,
        );
      }
      await sleep(100 * 2 ** attempt);
    }
  }
  return (method, key, body) => limit(() => request(method, key, body));
}
