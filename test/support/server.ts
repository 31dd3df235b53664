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
