// The stdio transport, over a process that the workspace owns. The client's own would outlive a run that is killed.
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import type { Channel } from '../../core/workspace.ts';

export function transportOver(channel: Channel): Transport {
  const buffer = new ReadBuffer();
  const transport: Transport & { stderr: null; pid: null } = {
    // The client knows a stdio transport by these two.
    stderr: null,
    pid: null,
    start: async () =>
      void listen()
        .catch(channel.stop)
        .then(() => transport.onclose?.()),
    send: async (message) => channel.send(serializeMessage(message)),
    close: channel.stop,
  };

  function next(): JSONRPCMessage | null {
    for (;;) {
      try {
        return buffer.readMessage();
      } catch {} // Servers do print their logs to stdout.
    }
  }

  async function listen(): Promise<void> {
    for await (const chunk of channel.received) {
      buffer.append(chunk);
      for (let message = next(); message; message = next()) transport.onmessage?.(message);
    }
  }
  return transport;
}
