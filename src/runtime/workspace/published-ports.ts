// Publishes ports of a sandbox on the user's loopback: those of --publish, and in a session that of every server.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { SandboxServer } from '../../core/workspace.ts';
import { codeOf, messageOf, UsageError } from '../../util/errors.ts';

const MAX_OFFERED_PORTS = 10;
/**
 * The user's programs send passwords and prompts to whatever listens on these, so a server in the sandbox gets another
 * port unless the user names it: databases, queues, Docker, debuggers and model servers.
 */
const SERVICE_PORTS = [1234, 1433, 2375, 2376, 3306, 5432, 5672, 6379, 7233, 9200, 9222, 9229, 11_211, 11_434, 27_017];

export interface PublishedPorts {
  /** `spec` is PORT, or PORT:SANDBOX_PORT. It throws if the port is taken. */
  publish(spec: string): Promise<void>;
  /** The servers that listen now. With `offers`, it publishes the new ones, and withdraws those that have ended. */
  update(options: { offers: boolean }): Promise<SandboxServer[]>;
  close(): void;
}

interface PortOptions {
  listening(): number[];
  carryIn(socket: Socket, port: number): Promise<void>;
}

export function createPublishedPorts({ listening, carryIn }: PortOptions): PublishedPorts {
  /** By the port in the sandbox. */
  const published = new Map<number, { server: Server; isOffered: boolean }>();
  const sockets = new Set<Socket>();
  let isClosed = false;

  async function listen(outerPort: number, port: number, isOffered: boolean): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
      // Without a server, starting the relay could start a sandbox that has ended.
      if (listening().includes(port)) carryIn(socket, port).catch(() => socket.destroy());
      else socket.destroy();
    });
    await once(server.listen(outerPort, '127.0.0.1').unref(), 'listening');
    if (isClosed) server.close();
    else published.set(port, { server, isOffered });
  }

  function urlOf(port: number): string | undefined {
    const address = published.get(port)?.server.address() as AddressInfo | undefined;
    return address && `http://127.0.0.1:${address.port}`;
  }

  return {
    async publish(spec) {
      const [outerPort = 0, port = outerPort] = spec.split(':').map(Number);
      await listen(outerPort, port, false).catch((error) => {
        const why = codeOf(error) === 'EADDRINUSE' ? 'another program has that port' : messageOf(error);
        throw new UsageError(
          `--publish ${spec}: ${why}. Name a free one before the sandbox's, as in --publish 8080:${port}.`,
        );
      });
    },

    async update({ offers }) {
      const ports = listening();
      for (const [port, { server, isOffered }] of published) {
        if (!isOffered || ports.includes(port)) continue;
        server.close();
        published.delete(port);
      }
      for (const port of offers ? ports : []) {
        if (published.has(port) || published.size >= MAX_OFFERED_PORTS) continue;
        const wanted = port < 1024 || SERVICE_PORTS.includes(port) ? 0 : port;
        await listen(wanted, port, true).catch(() => listen(0, port, true));
      }
      return ports.map((port) => ({ port, url: urlOf(port) }));
    },

    close() {
      isClosed = true;
      for (const { server } of published.values()) server.close();
      for (const socket of sockets) socket.destroy();
      published.clear();
    },
  };
}
