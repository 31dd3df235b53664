// The features that run command hooks, from plugins and from Claude Code's settings.
// A hook can block or add context, but can never allow what permissions deny.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice, userTextOf } from '../../core/events.ts';
import { defineEvent, deny, type HookResult, stop } from '../../core/feature.ts';
import type { CommandHook } from './config.ts';
import { type CommandHookOutcome, runCommandHooks, toClaudeCodeCall } from './protocol.ts';

const settings = {
  stopHookLimit: z
    .int()
    .min(0)
    .default(10)
    .meta({ placeholder: 'N', description: "how often plugins' hooks may send a finished model back" }),
};

const sessionStarted = defineEvent('hooks/began', z.array(z.string()));
const sentBack = defineEvent('hooks/sent-back', z.null(), () => 'A hook sent the model back to work.');
const promptsAccepted = defineEvent('prompt-hooks/heard', z.null());

interface HooksState {
  /** The context that the SessionStart hooks have added. It is undefined until they have run. */
  context?: string[];
  /** How often the Stop hooks have sent the model back since the user's last message. */
  sentBack: number;
}

interface PromptHooksState {
  /** The user's messages that the hooks have not accepted yet. */
  unchecked: string[];
}

const toHookResult = (
  { notices, context, stop: reason }: CommandHookOutcome,
  ...extraEvents: NewEvent[]
): HookResult => ({
  events: [...notices, ...context.map((text) => message('hooks', text)), ...extraEvents],
  verdict: reason ? stop('hook', reason) : undefined,
});

/** This feature comes before permissions, so that a hook can require the user's approval for a call. */
export const hooks = defineBuiltin<HooksState, typeof settings, { hooks: CommandHook[] }>({
  name: 'hooks',
  settings,
  events: [sessionStarted, sentBack],
  initial: { sentBack: 0 },

  reduce(own, event) {
    if (sessionStarted.is(event)) own.context = event.data;
    if (sentBack.is(event)) own.sentBack++;
    if (userTextOf(event)) own.sentBack = 0;
    return own;
  },

  pinned: (own) => own.context,
  open: ({ hooks }) => openHooks(hooks),
});

function openHooks(allHooks: CommandHook[]): FeatureInstance<HooksState, typeof settings> {
  return {
    async onStart(context) {
      if (!allHooks.length || context.run.answer !== undefined) return {};
      const earlierContext = context.own.context;
      const outcome = await runCommandHooks(
        allHooks,
        'SessionStart',
        { source: earlierContext ? 'resume' : 'startup' },
        context,
      );
      const newContext = outcome.context.filter((text) => !earlierContext?.includes(text));
      const events = [sessionStarted(earlierContext?.length ? earlierContext : outcome.context)];
      if (outcome.block) events.push(notice(outcome.block));
      return toHookResult({ ...outcome, context: newContext }, ...events);
    },

    async beforeTool(context, call) {
      const { ref } = call;
      const eventInput = { ...toClaudeCodeCall(call, context.run.folder), tool_use_id: ref };
      const outcome = await runCommandHooks(allHooks, 'PreToolUse', eventInput, context);
      if (outcome.block) {
        const { events, verdict } = toHookResult(outcome);
        return { events, verdict: verdict ?? deny(outcome.block) };
      }
      return outcome.ask
        ? toHookResult(outcome, { type: 'approval.wanted', ref, why: outcome.ask })
        : toHookResult(outcome);
    },

    async afterTool(context, call) {
      const { status, text } = call.result;
      const response = {
        tool_response: { stdout: text, stderr: '', success: status === 'ok' },
        error: status === 'ok' ? undefined : text,
      };
      const eventInput = { ...toClaudeCodeCall(call, context.run.folder), tool_use_id: call.ref, ...response };
      const outcome = await runCommandHooks(
        allHooks,
        status === 'ok' ? 'PostToolUse' : 'PostToolUseFailure',
        eventInput,
        context,
      );
      return outcome.block ? toHookResult(outcome, message('hooks', outcome.block)) : toHookResult(outcome);
    },

    async beforeEnd(context) {
      const { own, run, settings } = context;
      // In Claude Code the end of a subagent is a different event, SubagentStop, so the Stop hooks do not apply.
      if (run.terms?.member) return {};
      const eventInput = { stop_hook_active: own.sentBack > 0, last_assistant_message: run.answer };
      const { block, ...outcome } = await runCommandHooks(allHooks, 'Stop', eventInput, context);
      // Any message sends the model back to work, so added context counts toward the limit just as a block does.
      const feedback = (block ? [block, ...outcome.context] : outcome.context).join('\n');
      const withoutContext = { ...outcome, context: [] };
      if (!feedback) return toHookResult(withoutContext);
      if (own.sentBack < settings.stopHookLimit)
        return toHookResult(withoutContext, sentBack(null), message('hooks', feedback));
      const reason = `A hook still refuses the answer, past the --stop-hook-limit of ${settings.stopHookLimit}. ${feedback}`;
      return toHookResult({ ...withoutContext, stop: reason });
    },
  };
}

/** Runs the UserPromptSubmit hooks. This feature comes after steering, which delivers the user's later messages. */
export const promptHooks = defineBuiltin<PromptHooksState, Record<never, never>, { hooks: CommandHook[] }>({
  name: 'prompt-hooks',
  events: [promptsAccepted],
  initial: { unchecked: [] },

  reduce(own, event) {
    const userText = userTextOf(event);
    if (userText) own.unchecked.push(userText);
    return promptsAccepted.is(event) || event.type === 'model.asked' ? { unchecked: [] } : own;
  },
  open: ({ hooks }) => openPromptHooks(hooks),
});

function openPromptHooks(allHooks: CommandHook[]): FeatureInstance<PromptHooksState> {
  return {
    async beforeModel(context) {
      const { unchecked } = context.own;
      if (!unchecked.length || !allHooks.length) return {};
      const outcome = await runCommandHooks(allHooks, 'UserPromptSubmit', { prompt: unchecked.join('\n\n') }, context);
      // A blocked message stays unchecked, so that it cannot get past the hook by resuming the run.
      return outcome.block
        ? toHookResult({ ...outcome, stop: outcome.block })
        : toHookResult(outcome, promptsAccepted(null));
    },
  };
}
