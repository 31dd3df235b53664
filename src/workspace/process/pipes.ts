// Named pipes for the output of commands. Node's own stdio pipes are sockets, on which `echo > /dev/stderr` fails.
import { execFileSync } from 'node:child_process';
import { constants, openSync, readSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import { withTrustedPath } from './project-environment.ts';

const CHUNK_BYTES = 64 * 1024;
/** A pipe holds at most 1 MiB. Draining more than that would only follow a background process that is still writing. */
const MAX_DRAIN_CHUNKS = 16;

export interface OutputPipe {
  /** The file descriptor to give to the command. The caller closes it. */
  writeEnd: number;
  path: string;
  closed: Promise<void>;
  isOpen(): boolean;
  /** Synchronously delivers what has been written and not yet read. */
  drain(): void;
  close(): void;
}

interface PipeSink {
  /** The buffer is reused after this call, so copy any bytes that must be kept. */
  data(bytes: Uint8Array): void;
  closed(): void;
}

/**
 * Returns a function that opens a pipe. A pipe is reused once all its writers are gone, so most runs create just one.
 */
export function createPipePool(folder: string): (sink: PipeSink) => Promise<OutputPipe> {
  const free: string[] = [];
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let fifoCount = 0;

  function createFifo(): string {
    const path = join(folder, `pipe${++fifoCount}`);
    execFileSync('mkfifo', [path], { stdio: 'pipe', env: withTrustedPath(process.env) });
    return path;
  }

  return async (sink) => {
    const path = free.pop() ?? createFifo();
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writeEnd = openSync(path, constants.O_WRONLY);
    const onread = { buffer, callback: (length: number) => sink.data(buffer.subarray(0, length)) };
    const socket = new Socket({ fd, readable: true, writable: false, onread } as SocketConstructorOpts);

    function close(isReusable = false): void {
      if (socket.destroyed) return;
      socket.destroy();
      if (isReusable) free.push(path);
      sink.closed();
    }
    socket.on('end', () => close(true)).on('error', () => close());

    function drain(): void {
      try {
        for (let chunks = 0; chunks <= MAX_DRAIN_CHUNKS && !socket.destroyed; chunks++) {
          const length = readSync(fd, buffer);
          if (length) sink.data(buffer.subarray(0, length));
          else close(true);
        }
      } catch {} // EAGAIN: the pipe is empty, and a background process still holds it open.
    }
    const closed = new Promise<void>((resolve) => socket.on('close', () => resolve()));
    return { writeEnd, path, closed, isOpen: () => !socket.destroyed, drain, close: () => close() };
  };
}
