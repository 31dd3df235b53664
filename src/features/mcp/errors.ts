// Explains an MCP client's error to the model and the user, with the likely cause and what to do about it.
import { OAuthError, ProtocolError, SdkError, SdkErrorCode } from '@modelcontextprotocol/client';
import type { Channel } from '../../core/workspace.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { lastLine, oneLine, pluralize } from '../../util/text.ts';
import type { McpServerConfig } from './config.ts';

const INVALID_LOGIN_CODES = ['invalid_grant', 'invalid_client', 'unauthorized_client'];
/** What Node.js prints after the message of an uncaught error: the stack, braces around its fields, and the version. */
const NODE_CRASH_NOISE = /\sNode\.js v\S+\s*$|^[ \t]+at .*\n|^[ \t]*[{}]\s*$/gm;

export interface McpErrorExplanation {
  text: string;
  /** The server itself has refused the request, so the connection still works. */
  isServerReply: boolean;
}

/** `channel` is the process of a stdio server. */
export function explainError(
  error: unknown,
  server: McpServerConfig,
  channel: Channel | undefined,
): McpErrorExplanation {
  // fetch throws a TypeError that says only "fetch failed". Its cause has the reason.
  const cause = error instanceof TypeError && error.cause ? error.cause : error;
  const message = oneLine(messageOf(cause), 400).replace(/\.$/, '');
  if (error instanceof ProtocolError) return { text: `${message}.`, isServerReply: true };

  const needsLogin = isLoginError(error, message);
  const parts = [needsLogin ? `It wants a login. The user can run: longrein mcp login ${server.name}` : `${message}.`];
  const lastOutput = lastLine(channel?.stderrTail().replace(NODE_CRASH_NOISE, '') ?? '', 300);
  if (lastOutput) parts.push(`It last wrote: ${lastOutput}`);
  if (server.unset.length)
    parts.push(`Its settings name ${pluralize(server.unset.length, 'variable')} not set: ${server.unset.join(', ')}.`);
  const isRefusal = error instanceof SdkError && /RESULT|CAPABILITY|FORBIDDEN/.test(error.code);
  return { text: parts.join(' '), isServerReply: needsLogin || isRefusal };
}

function isLoginError(error: unknown, message: string): boolean {
  if (!(error instanceof Error)) return false;
  return (
    /Unauthorized/.test(error.name) ||
    (error instanceof OAuthError && INVALID_LOGIN_CODES.includes(error.code)) ||
    /\b401\b/.test(message) ||
    codeOf(error) === SdkErrorCode.ClientHttpAuthentication
  );
}
