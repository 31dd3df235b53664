// Runs command hooks by Claude Code's protocol: JSON on stdin, and an exit code or JSON on stdout as the answer.

import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { ResolvedCall } from '../../core/calls.ts';
import { type NewEvent, notice } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import { CLAUDE_TOOL_NAMES } from '../../core/roles.ts';
import { matchesWildcard } from '../../core/rules.ts';
import { describeEnd, succeeded, type Workspace } from '../../core/workspace.ts';
import { isObject, type JsonObject, parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { shellQuote } from '../../util/shell.ts';
import { clip, lastLine } from '../../util/text.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import type { CommandHook, CommandHookEvent } from './config.ts';
import { COMMAND_WORD } from './config.ts';

const MAX_MESSAGE_CHARS = 10_000;
/** Claude Code's names for the permission modes. */
const PERMISSION_MODES: Record<string, string> = {
  'read-only': 'plan',
  ask: 'default',
  auto: 'auto',
  full: 'bypassPermissions',
};

/** A hook that fails in the same way at every call, as when its program is missing, is reported once. */
const lastFailures = new WeakMap<CommandHook, string>();

/** A tool call with Claude Code's tool and argument names. A script tool appears as the Bash command that it runs. */
export function toClaudeCodeCall(
  { tool, input }: ResolvedCall,
  root: string,
): { tool_name: string; tool_input: JsonObject } {
  if (tool.command) return { tool_name: 'Bash', tool_input: { command: tool.command } };
  if (tool.name === 'bash') {
    const { command, timeout, background } = input;
    const ms = typeof timeout === 'number' ? timeout * 1000 : undefined;
    return { tool_name: 'Bash', tool_input: { command, timeout: ms, run_in_background: background } };
  }
  const isFileTool = ['read', 'edit', 'write'].includes(tool.name);
  const { path, ...rest } = input;
  return {
    tool_name: CLAUDE_TOOL_NAMES.get(tool.name) ?? tool.name,
    tool_input: isFileTool ? { file_path: resolve(root, String(path)), ...rest } : input,
  };
}

const optionalText = z.string().nullish().catch(undefined);
const hookOutput = z.looseObject({
  continue: z.boolean().nullish().catch(undefined),
  stopReason: optionalText,
  decision: optionalText,
  reason: optionalText,
  systemMessage: optionalText,
  hookSpecificOutput: z
    .looseObject({
      permissionDecision: optionalText,
      permissionDecisionReason: optionalText,
      additionalContext: optionalText,
      updatedInput: z.unknown().optional(),
    })
    .nullish()
    .catch(undefined),
});

/** The combined result of all the hooks that ran for an event. */
export interface CommandHookOutcome {
  /** Notices for the user. */
  notices: NewEvent[];
  /** Texts to add to the model's context. */
  context: string[];
  /** The reason, if a hook has blocked the call, the message or the answer. */
  block?: string;
  /** The reason, if a hook wants the user to approve the call. */
  ask?: string;
  /** The reason, if a hook has ended the run. */
  stop?: string;
}

function hookApplies(
  { matcher, condition }: CommandHook,
  { tool_name: tool, tool_input: input, source }: JsonObject,
): boolean {
  const subject = tool ?? source;
  const names = subject === 'Task' ? ['Task', 'Agent'] : [String(subject)];
  if (matcher && subject && !names.some((each) => matcher.test(each))) return false;
  const [, name, pattern = '*'] = /^([^(]+)(?:\((.*)\))?$/s.exec(condition ?? '') ?? [];
  if (!name) return true;
  const { command, file_path: path, url } = (input ?? {}) as JsonObject;
  // A rule for Edit covers every tool that changes a file.
  const isNamed = names.includes(name) || (name === 'Edit' && tool === 'Write');
  // The pattern may match anywhere in the text, since it is safer to run a guard too often than to skip it.
  const part = pattern.replace(/^(?:\.\/|domain:)|[: ]?\*$/g, '');
  return isNamed && matchesWildcard(String(command ?? path ?? url ?? ''), `*${part}*`);
}

/**
 * Run the hooks that apply to an event, in the sandbox, one after another. JSON on stdout counts whatever the exit code
 * is. Exit code 2 blocks. Any other failure is only reported to the user.
 */
export async function runCommandHooks(
  allHooks: readonly CommandHook[],
  event: CommandHookEvent,
  eventInput: JsonObject,
  { run, host }: HookContext,
): Promise<CommandHookOutcome> {
  const outcome: CommandHookOutcome = { notices: [], context: [] };
  const hooks = allHooks.filter((hook) => hook.event === event && hookApplies(hook, eventInput));
  if (!hooks.length) return outcome;

  const { root } = host.workspace;
  await host.outputs.save('transcript.jsonl', formatTranscript(run.task, run.answer));
  const input = {
    hook_event_name: event,
    session_id: run.id,
    cwd: root,
    permission_mode: PERMISSION_MODES[String(run.settings.permission)],
    transcript_path: host.outputs.path('transcript.jsonl'),
    ...eventInput,
  };

  for (const hook of hooks) {
    const { line, env } = prepareCommand(hook, host.workspace);
    const { end, streams } = await host.run(line, { timeoutMs: hook.timeoutMs, input, env });
    const stdout = streams?.stdout.trim() ?? '';
    const stderr = streams?.stderr ?? '';
    const hookLabel = `The ${event} hook of ${hook.source.name}`;
    const isJson = end.how === 'exited' && isObject(parseJson(stdout));
    if (isJson || succeeded(end)) applyHookOutput(outcome, stdout, hookLabel, event, eventInput.tool_input);
    if (end.how === 'exited' && end.code === 2)
      outcome.block ??= `${hookLabel} says: ${clip(stderr, MAX_MESSAGE_CHARS) || 'no.'}`;
    else if (!isJson && !succeeded(end)) {
      const text = `${hookLabel} failed (${describeEnd(end)}), and is passed over. ${lastLine(stderr, 200)}`.trim();
      const failure = `${run.id} ${text}`;
      if (lastFailures.get(hook) !== failure) outcome.notices.push(notice(text));
      lastFailures.set(hook, failure);
    } else lastFailures.delete(hook);
  }
  return outcome;
}

/** The command line that runs a hook, and the variables that it gets. */
function prepareCommand(
  { source: { name, root, projectDir = '' }, command, scripts = [] }: CommandHook,
  workspace: Workspace,
): { line: string; env: Record<string, string> } {
  const env = { CLAUDE_PROJECT_DIR: resolve(workspace.root, projectDir) };
  if (!root) {
    const absent = scripts.filter(({ inProject }) => !statOf(join(env.CLAUDE_PROJECT_DIR, inProject)));
    const line = command.replace(COMMAND_WORD, (word) => {
      const script = absent.find((each) => each.word === word);
      return script ? shellQuote(script.original) : word;
    });
    // A hook from a folder above the workspace names its scripts from there.
    return { line: projectDir ? `cd "$CLAUDE_PROJECT_DIR" || exit 1\n${line}` : line, env };
  }
  const data = join(workspace.tmp, `plugin-${name}`);
  mkdirSync(resolveHostPath(workspace, data), { recursive: true });
  // A path with special characters is left for the shell to expand from the environment, so it cannot become code.
  const isPlainPath = /^[\w./-]+$/.test(root);
  const line = isPlainPath ? command.replaceAll(/\$\{CLAUDE_PLUGIN_ROOT\}/g, root) : command;
  return { line, env: { ...env, CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data } };
}

/** A transcript in Claude Code's format. It holds only the task and, if there is one, the answer. */
function formatTranscript(task: string, answer: string | undefined): string {
  const line = (role: string, text: string): string =>
    `${JSON.stringify({ type: role, message: { role, content: [{ type: 'text', text }] } })}\n`;
  return line('user', task) + (answer === undefined ? '' : line('assistant', answer));
}

/** Add what one hook has printed to `outcome`. `hookLabel` names the hook in messages. */
function applyHookOutput(
  outcome: CommandHookOutcome,
  stdout: string,
  hookLabel: string,
  event: CommandHookEvent,
  input: unknown,
): void {
  const { data } = hookOutput.safeParse(parseJson(stdout));
  const { permissionDecision, permissionDecisionReason, additionalContext, updatedInput } =
    data?.hookSpecificOutput ?? {};
  const takesPlainText = event === 'SessionStart' || event === 'UserPromptSubmit';
  const plainText = takesPlainText ? stdout : undefined;
  const context = data ? additionalContext : plainText;
  if (context) outcome.context.push(clip(context, MAX_MESSAGE_CHARS));
  if (!data) return;

  const reason = `${hookLabel} says: ${clip(permissionDecisionReason || data.reason || data.systemMessage || 'no.', MAX_MESSAGE_CHARS)}`;
  if (data.systemMessage) outcome.notices.push(notice(`${hookLabel}: ${clip(data.systemMessage, 1000)}`));
  if (data.continue === false) outcome.stop ??= `${hookLabel} ended the run. ${data.stopReason ?? ''}`.trim();
  if (data.decision === 'block' || permissionDecision === 'deny') outcome.block ??= reason;
  // A call always runs as the model wrote it and the journal holds it, so rewritten arguments are sent back to the
  // model.
  else if (isObject(updatedInput) && !isDeepStrictEqual({ ...(input as object), ...updatedInput }, input))
    outcome.block ??= `${hookLabel} wants the call sent with these arguments instead: ${clip(JSON.stringify(updatedInput), MAX_MESSAGE_CHARS)}`;
  else if (permissionDecision === 'ask') outcome.ask ??= reason;
}
