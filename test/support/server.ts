// An HTTP server of a test's own, on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** `hits` has the path of every request. */
export async function serve(handle) {
  const hits = [];
  const server = createServer((request, response) => handle(request, response, hits.push(request.url)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, hits };
}

/** Lets the runs in `work` fetch from these servers, which the sandbox would keep from them. */
export function withLoopback(work) {
  work.env.LONGREIN_ALLOW_HOST = '127.0.0.1';
  return work;
}
