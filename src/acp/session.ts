// One ACP session: a conversation with an editor. The session's id is its run's id.

import { fileURLToPath } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import { createConversation } from '../conversation/conversation.ts';
import type { ApprovalAnswer, ApprovalRequest, RunHeader } from '../core/journal.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { type McpServerConfig, parseMcpServer } from '../features/mcp/config.ts';
import { userName } from '../runs/user.ts';
import type { AppContext, LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { untilAborted } from '../util/until-aborted.ts';
import { callIdOf, createUpdateMapper, textChunk } from './updates.ts';

const permissionOptions = (always: string | undefined): acp.PermissionOption[] => [
  { optionId: 'once', name: 'Allow', kind: 'allow_once' },
  ...(always
    ? [{ optionId: 'always', name: `Always allow in this project: ${always}`, kind: 'allow_always' as const }]
    : []),
  { optionId: 'no', name: 'Deny', kind: 'reject_once' },
];
const FOR_THIS_SESSION: acp.PermissionOption = {
  optionId: 'session',
  name: 'Allow in this session',
  kind: 'allow_always',
};
const STOP_REASONS: Record<string, acp.StopReason> = {
  cancelled: 'cancelled',
  refused: 'refusal',
  'max-steps': 'max_turn_requests',
  overflow: 'max_tokens',
};

export interface AcpSession {
  load(): Promise<void>;
  announceCommands(): Promise<void>;
  prompt(blocks: acp.ContentBlock[]): Promise<acp.PromptResponse>;
  cancel(): void;
  close(): Promise<void>;
}

export interface AcpSessionOptions extends Pick<LaunchOptions, 'settings' | 'trust'> {
  id: string;
  app: AppContext;
  header?: RunHeader;
  mcpServers: acp.McpServer[];
  client: acp.AgentContext;
  warn(text: string): void;
}

export function openAcpSession({
  id: sessionId,
  app,
  header,
  mcpServers,
  client,
  warn,
  ...given
}: AcpSessionOptions): AcpSession {
  const updatesFor = createUpdateMapper();
  let isReplay = false;
  function send(update: acp.SessionUpdate): void {
    client.notify('session/update', { sessionId, update }).catch(() => {});
  }
  const listener: RunListener = (event, state) => {
    for (const update of updatesFor(event, state, isReplay)) send(update);
    if (event.type === 'notice') warn(event.text);
  };

  async function confirm(
    { run, ref, what, always, host }: ApprovalRequest,
    signal: AbortSignal,
  ): Promise<ApprovalAnswer | undefined> {
    const toolCall = { toolCallId: callIdOf(run, ref), title: what };
    const asked = client
      .request<acp.RequestPermissionResponse>('session/request_permission', {
        sessionId,
        toolCall,
        options: permissionOptions(always).toSpliced(1, 0, ...(host ? [FOR_THIS_SESSION] : [])),
      })
      .catch(() => undefined);
    const { outcome } = (await untilAborted(asked, signal)) ?? {};
    if (outcome?.outcome !== 'selected') return undefined;
    const { optionId } = outcome;
    return {
      isAllowed: ['once', 'session', 'always'].includes(optionId),
      isForSession: optionId === 'session',
      isAlways: optionId === 'always',
      by: `${userName()} in the editor`,
    };
  }

  const servers = mcpServers.flatMap((server) => toMcpServerConfig(server, app, warn) ?? []);
  const onTextDelta: LaunchOptions['onTextDelta'] = (type, text) => send(textChunk(type, text));
  const conversation = createConversation(
    // The protocol says that a refused prompt, and all that came after it, is not sent again.
    { ...given, id: sessionId, app, servers, listener, confirm, onTextDelta, dropsRefusedTurn: true },
    { header, warn },
  );
  let isCancelled = false;

  return {
    close: conversation.close,

    async load() {
      isReplay = true;
      await conversation.open().finally(() => {
        isReplay = false;
      });
    },

    async announceCommands() {
      const { skills } = await loadExtensions(app, { withCode: false });
      const availableCommands = skills.map(({ name, description }) => ({ name, description }));
      send({ sessionUpdate: 'available_commands_update', availableCommands });
    },

    async prompt(blocks) {
      isCancelled = false;
      const { ending } = (await conversation.say(blocks.map(blockText).join(''))).state;
      if (isCancelled) return { stopReason: 'cancelled' };
      if (ending && ending.outcome !== 'done')
        send(
          textChunk('text', `\n\nThe run has ${ending.outcome === 'failed' ? 'failed' : 'stopped'}. ${ending.reason}`),
        );
      return { stopReason: STOP_REASONS[ending?.cause ?? ''] ?? 'end_turn' };
    },

    cancel() {
      isCancelled = true;
      conversation.interrupt();
    },
  };
}

function blockText(block: acp.ContentBlock): string {
  const pathOrUri = (uri: string): string =>
    uri.startsWith('file:///') ? fileURLToPath(uri) + new URL(uri).hash : uri;
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return ` @${pathOrUri(block.uri)} `;
  if (block.type === 'resource' && 'text' in block.resource)
    return `\n<file ${JSON.stringify(pathOrUri(block.resource.uri))}>\n${block.resource.text}\n</file>\n`;
  throw new UsageError('A message can hold only text and files of text. Save the rest in the project, and name it.');
}

function toMcpServerConfig(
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
  return parseMcpServer(server.name, entry, { file: 'the editor', folder, env }, warn);
}
