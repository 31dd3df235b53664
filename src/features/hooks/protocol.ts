// Running hooks as Claude Code does: JSON on stdin, and an exit code or JSON in answer.
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { ResolvedCall } from '../../core/calls.ts';
import { type NewEvent, notice } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import { THEIR_NAMES } from '../../core/roles.ts';
import { fits } from '../../core/rules.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { isObject, type JsonObject, parseJson } from '../../util/json.ts';
import { locate } from '../../util/paths.ts';
import { clip, lastLine } from '../../util/text.ts';
import type { Hook, HookEvent } from './config.ts';

const LONGEST_WORDS = 10_000;
const MODES: Record<string, string> = { 'read-only': 'plan', ask: 'default', auto: 'auto', full: 'bypassPermissions' };

/** A call as a hook expects it. A tool that the model made is the command that it runs. */
export function theirCall({ tool, input }: ResolvedCall, root: string): { tool_name: string; tool_input: JsonObject } {
  if (tool.command) return { tool_name: 'Bash', tool_input: { command: tool.command } };
  if (tool.name === 'bash') {
    const { command, timeout, background } = input;
    const ms = typeof timeout === 'number' ? timeout * 1000 : undefined;
    return { tool_name: 'Bash', tool_input: { command, timeout: ms, run_in_background: background } };
  }
  const isOfFile = ['read', 'edit', 'write'].includes(tool.name);
  const { path, ...rest } = input;
  return {
    tool_name: THEIR_NAMES.get(tool.name) ?? tool.name,
    tool_input: isOfFile ? { file_path: resolve(root, String(path)), ...rest } : input,
  };
}

const words = z.string().nullish().catch(undefined);
const answer = z.looseObject({
  continue: z.boolean().nullish().catch(undefined),
  stopReason: words,
  decision: words,
  reason: words,
  systemMessage: words,
  hookSpecificOutput: z
    .looseObject({
      permissionDecision: words,
      permissionDecisionReason: words,
      additionalContext: words,
      updatedInput: z.unknown().optional(),
    })
    .nullish()
    .catch(undefined),
});

export interface Said {
  /** For the user. */
  notices: NewEvent[];
  /** For the model. */
  context: string[];
  block?: string;
  ask?: string;
  stop?: string;
}

function applies({ matcher, condition }: Hook, { tool_name: tool, tool_input: input, source }: JsonObject): boolean {
  const subject = tool ?? source;
  const names = subject === 'Task' ? ['Task', 'Agent'] : [String(subject)];
  if (matcher && subject && !names.some((each) => matcher.test(each))) return false;
  const [, name, pattern = '*'] = /^([^(]+)(?:\((.*)\))?$/s.exec(condition ?? '') ?? [];
  if (!name) return true;
  const { command, file_path: path, url } = (input ?? {}) as JsonObject;
  // A rule for Edit is for every tool that changes a file.
  const isNamed = names.includes(name) || (name === 'Edit' && tool === 'Write');
  // Anywhere in a command line: a guard had better run once too often.
  const part = pattern.replace(/^(?:\.\/|domain:)|[: ]?\*$/g, '');
  return isNamed && fits(String(command ?? path ?? url ?? ''), `*${part}*`);
}

/** They run in the sandbox, one after another. JSON counts with any exit code; a failure without it is only reported. */
export async function runHooks(
  all: readonly Hook[],
  event: HookEvent,
  facts: JsonObject,
  { run, host }: HookContext,
): Promise<Said> {
  const said: Said = { notices: [], context: [] };
  const hooks = all.filter((hook) => hook.event === event && applies(hook, facts));
  if (!hooks.length) return said;

  const { root, tmp } = host.workspace;
  const transcript = [['user', run.task], ...(run.answer === undefined ? [] : [['assistant', run.answer]])].map(
    ([role, text]) => `${JSON.stringify({ type: role, message: { role, content: [{ type: 'text', text }] } })}\n`,
  );
  await host.outputs.save('transcript.jsonl', transcript.join(''));
  const input = {
    hook_event_name: event,
    session_id: run.id,
    cwd: root,
    permission_mode: MODES[String(run.settings.permission)],
    transcript_path: host.outputs.path('transcript.jsonl'),
    ...facts,
  };

  for (const { plugin, command, timeoutMs } of hooks) {
    const data = join(tmp, `plugin-${plugin.name}`);
    mkdirSync(locate(host.workspace, data), { recursive: true });
    const variables = { CLAUDE_PLUGIN_ROOT: plugin.root, CLAUDE_PLUGIN_DATA: data, CLAUDE_PROJECT_DIR: root };
    const line = command.replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, (all) =>
      /^[\w./-]+$/.test(plugin.root) ? plugin.root : all,
    );
    const { end, streams } = await host.run(line, {
      timeoutMs,
      input,
      env: variables,
    });
    const [stdout, stderr] = [streams?.stdout.trim() ?? '', streams?.stderr ?? ''];
    const who = `The ${event} hook of ${plugin.name}`;
    const isJson = end.how === 'exited' && isObject(parseJson(stdout));
    if (isJson || succeeded(end)) take(said, stdout, who, event, facts.tool_input);
    if (end.how === 'exited' && end.code === 2) said.block ??= `${who} says: ${clip(stderr, LONGEST_WORDS) || 'no.'}`;
    else if (!isJson && !succeeded(end))
      said.notices.push(
        notice(`${who} failed (${describeEnd(end)}), and is passed over. ${lastLine(stderr, 200)}`.trim()),
      );
  }
  return said;
}

function take(said: Said, stdout: string, who: string, event: HookEvent, input: unknown): void {
  const { data } = answer.safeParse(parseJson(stdout));
  const { permissionDecision, permissionDecisionReason, additionalContext, updatedInput } =
    data?.hookSpecificOutput ?? {};
  const context = data ? additionalContext : (event === 'SessionStart' || event === 'UserPromptSubmit') && stdout;
  if (context) said.context.push(clip(context, LONGEST_WORDS));
  if (!data) return;

  const reason = `${who} says: ${clip(permissionDecisionReason || data.reason || data.systemMessage || 'no.', LONGEST_WORDS)}`;
  if (data.systemMessage) said.notices.push(notice(`${who}: ${clip(data.systemMessage, 1000)}`));
  if (data.continue === false) said.stop ??= `${who} ended the run. ${data.stopReason ?? ''}`.trim();
  if (data.decision === 'block' || permissionDecision === 'deny') said.block ??= reason;
  // What runs is what the model wrote and the journal holds, so a rewrite goes back to the model.
  else if (isObject(updatedInput) && !isDeepStrictEqual({ ...(input as object), ...updatedInput }, input))
    said.block ??= `${who} wants the call sent with these arguments instead: ${clip(JSON.stringify(updatedInput), LONGEST_WORDS)}`;
  else if (permissionDecision === 'ask') said.ask ??= reason;
}
