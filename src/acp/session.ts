// One conversation of an editor's. Its id is that of its run.

import { fileURLToPath } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import { createConversation } from '../conversation/conversation.ts';
import type { ApprovalAnswer, ApprovalRequest, RunHeader } from '../core/journal.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { type McpServerConfig, serverOf } from '../features/mcp/config.ts';
import { userName } from '../runs/user.ts';
import type { AppContext, LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { untilAborted } from '../util/until.ts';
import { callIdOf, chunk, createUpdates } from './updates.ts';

const OPTIONS: acp.PermissionOption[] = [
  { optionId: 'once', name: 'Allow', kind: 'allow_once' },
  { optionId: 'always', name: 'Always allow in this project', kind: 'allow_always' },
  { optionId: 'no', name: 'Deny', kind: 'reject_once' },
];
const STOPS: Record<string, acp.StopReason> = {
  cancelled: 'cancelled',
  refused: 'refusal',
  'max-steps': 'max_turn_requests',
  overflow: 'max_tokens',
};

export interface Session {
  load(): Promise<void>;
  announceCommands(): Promise<void>;
  prompt(blocks: acp.ContentBlock[]): Promise<acp.PromptResponse>;
  cancel(): void;
  close(): Promise<void>;
}

export interface Opening extends Pick<LaunchOptions, 'settings' | 'trust'> {
  id: string;
  app: AppContext;
  header?: RunHeader;
  mcpServers: acp.McpServer[];
  client: acp.AgentContext;
  warn(text: string): void;
}

export function openSession({ id: sessionId, app, header, mcpServers, client, warn, ...given }: Opening): Session {
  const updatesFor = createUpdates();
  let isPast = false;
  const send = (update: acp.SessionUpdate): void =>
    void client.notify('session/update', { sessionId, update }).catch(() => {});
  const listener: RunListener = (event, state) => {
    for (const update of updatesFor(event, state, isPast)) send(update);
    if (event.type === 'notice') warn(event.text);
  };

  async function confirm(
    { run, ref, what }: ApprovalRequest,
    signal: AbortSignal,
  ): Promise<ApprovalAnswer | undefined> {
    const toolCall = { toolCallId: callIdOf(run, ref), title: what };
    const asked = client
      .request<acp.RequestPermissionResponse>('session/request_permission', { sessionId, toolCall, options: OPTIONS })
      .catch(() => undefined);
    const { outcome } = (await untilAborted(asked, signal)) ?? {};
    if (outcome?.outcome !== 'selected') return undefined;
    const { optionId } = outcome;
    return {
      isAllowed: optionId === 'once' || optionId === 'always',
      isAlways: optionId === 'always',
      by: `${userName()} in the editor`,
    };
  }

  const servers = mcpServers.flatMap((server) => serverFrom(server, app, warn) ?? []);
  const onTextDelta: LaunchOptions['onTextDelta'] = (type, words) => send(chunk(type, words));
  const conversation = createConversation(
    { ...given, id: sessionId, app, servers, listener, confirm, onTextDelta },
    { header, warn },
  );
  let isCancelled = false;

  return {
    close: conversation.close,

    async load() {
      isPast = true;
      await conversation.open().finally(() => {
        isPast = false;
      });
    },

    async announceCommands() {
      const { skills } = await loadExtensions(app, { withCode: false });
      const availableCommands = skills.map(({ name, description }) => ({ name, description }));
      send({ sessionUpdate: 'available_commands_update', availableCommands });
    },

    async prompt(blocks) {
      isCancelled = false;
      const { ending } = (await conversation.say(blocks.map(textOf).join(''))).state;
      if (isCancelled) return { stopReason: 'cancelled' };
      if (ending && ending.outcome !== 'done')
        send(chunk('text', `\n\nThe run has ${ending.outcome === 'failed' ? 'failed' : 'stopped'}. ${ending.reason}`));
      return { stopReason: STOPS[ending?.cause ?? ''] ?? 'end_turn' };
    },

    cancel() {
      isCancelled = true;
      conversation.interrupt();
    },
  };
}

function textOf(block: acp.ContentBlock): string {
  const named = (uri: string): string => (uri.startsWith('file:///') ? fileURLToPath(uri) + new URL(uri).hash : uri);
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return ` @${named(block.uri)} `;
  if (block.type === 'resource' && 'text' in block.resource)
    return `\n<file ${JSON.stringify(named(block.resource.uri))}>\n${block.resource.text}\n</file>\n`;
  throw new UsageError('A message can hold only text and files of text. Save the rest in the project, and name it.');
}

function serverFrom(
  server: acp.McpServer,
  { folder, env }: AppContext,
  warn: (text: string) => void,
): McpServerConfig | undefined {
  const byName = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const entry =
    'command' in server
      ? { command: server.command, args: server.args, env: byName(server.env), cwd: folder }
      : { type: server.type, url: server.url, headers: byName(server.headers) };
  return serverOf(server.name, entry, { file: 'the editor', folder, env }, warn);
}
