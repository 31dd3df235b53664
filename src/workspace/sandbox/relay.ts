// Carries TCP connections between this machine's loopback and a sandbox's, which has a network of its own.
//
// Nothing outside can connect into the sandbox. So a small program in it makes both connections, one to the server and
// one to this process, which listens on RELAY_PORT there. The first line of the latter says what it is for.

import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Channel } from '../../core/workspace.ts';
import { shellQuote } from '../../util/shell.ts';

export const RELAY_PORT = 31_281;
const CONNECT_TIMEOUT_MS = 20_000;
const MAX_GREETING_BYTES = 100;

/**
 * It reads orders, one on each line. "in PORT TOKEN" connects to a server in the sandbox, and "out PORT" listens there
 * for a server of the user's. It exits when it has had nothing to do for a while, so that it does not pass for a job.
 */
const RELAY_SCRIPT = `const net = require('net');
let open = 0, timer;
const count = (change) => { clearTimeout(timer); if (!(open += change)) timer = setTimeout(process.exit, 30000); };
function carry(socket, greeting) {
  const back = net.connect({ port: ${RELAY_PORT}, host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
  back.write(greeting + '\\n');
  count(1);
  require('stream').pipeline(socket, back, socket, () => { socket.destroy(); back.destroy(); count(-1); });
}
function connect(port, [host, ...others], token) {
  const socket = net.connect({ port, host, allowHalfOpen: true, noDelay: true }, () => carry(socket.off('error', next), token));
  const next = () => (others.length ? connect(port, others, token) : carry(socket, token));
  socket.once('error', next);
}
count(0);
require('readline').createInterface({ input: new net.Socket({ fd: 3, writable: false }) }).on('close', process.exit).on('line', (line) => {
  const [verb, port, token] = line.split(' ');
  if (verb === 'in') return connect(+port, ['127.0.0.1', '::1'], token);
  net.createServer({ allowHalfOpen: true }, (socket) => carry(socket, port)).on('error', () => {}).listen(+port, '127.0.0.1', () => count(1));
});`;

export interface SandboxRelay {
  /** Connects `socket` to that port of the sandbox. */
  carryIn(socket: Socket, port: number): Promise<void>;
  /** Makes that port of the sandbox lead to `onOutgoing`, until the sandbox is started anew. */
  listenInside(port: number): Promise<void>;
  /** Handles a connection to RELAY_PORT. Any program in the sandbox can make one. */
  accept(socket: Socket): void;
}

interface RelayOptions {
  spawn(command: string, ref: string): Promise<Channel>;
  onOutgoing(socket: Socket, port: number): void;
  join(outer: Socket, inner: Socket): void;
}

export function createRelay({ spawn, onOutgoing, join }: RelayOptions): SandboxRelay {
  const waiting = new Map<string, Socket>();
  let program: Promise<Channel> | undefined;

  async function start(): Promise<Channel> {
    try {
      const command = `NODE_OPTIONS= exec ${shellQuote(process.execPath)} -e ${shellQuote(RELAY_SCRIPT)}`;
      const channel = await spawn(command, `relay${randomUUID().slice(0, 8)}`);
      void forgetWhenEnded(channel);
      return channel;
    } catch (error) {
      program = undefined;
      throw error;
    }
  }

  async function forgetWhenEnded({ received }: Channel): Promise<void> {
    try {
      for await (const _ of received);
    } catch {} // It has ended either way.
    program = undefined;
  }

  async function order(line: string): Promise<void> {
    program ??= start();
    (await program).send(`${line}\n`);
  }

  function route(socket: Socket, greeting: string): void {
    const outer = waiting.get(greeting);
    waiting.delete(greeting);
    if (outer) join(outer, socket);
    else if (/^\d{1,5}$/.test(greeting)) onOutgoing(socket, Number(greeting));
    else socket.destroy();
  }

  return {
    listenInside: (port) => order(`out ${port}`),

    async carryIn(socket, port) {
      const token = randomUUID();
      waiting.set(token, socket);
      setTimeout(() => waiting.delete(token) && socket.destroy(), CONNECT_TIMEOUT_MS).unref();
      await order(`in ${port} ${token}`);
    },

    accept(socket) {
      let received = Buffer.alloc(0);
      function onData(chunk: Buffer): void {
        received = Buffer.concat([received, chunk]);
        const end = received.indexOf('\n');
        if (end < 0 && received.length > MAX_GREETING_BYTES) socket.destroy();
        if (end < 0) return;
        socket
          .off('data', onData)
          .pause()
          .unshift(received.subarray(end + 1));
        route(socket, received.subarray(0, end).toString());
      }
      socket.allowHalfOpen = true;
      socket
        .setNoDelay()
        .on('data', onData)
        .on('error', () => {});
    },
  };
}
