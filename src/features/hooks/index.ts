// Plugins' command hooks. They can refuse and remark, and never allow what permissions would not.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice, usersWordsIn } from '../../core/events.ts';
import { defineEvent, deny, type HookResult, stop } from '../../core/feature.ts';
import type { Hook } from './config.ts';
import { runHooks, type Said, theirCall } from './protocol.ts';

const settings = {
  stopHookLimit: z
    .int()
    .min(0)
    .default(10)
    .meta({ placeholder: 'N', description: "how often plugins' hooks may send a finished model back" }),
};

const began = defineEvent('hooks/began', z.array(z.string()));
const sentBack = defineEvent('hooks/sent-back', z.null(), () => 'A hook sent the model back to work.');
const heard = defineEvent('prompt-hooks/heard', z.null());

const reaction = ({ notices, context, stop: reason }: Said, ...more: NewEvent[]): HookResult => ({
  events: [...notices, ...context.map((text) => message('hooks', text)), ...more],
  verdict: reason ? stop('hook', reason) : undefined,
});

/** It stands before permissions, so that a hook can have a call asked about, and before the check, which has the last word. */
export const hooks = defineBuiltin<{ context?: string[]; sentBack: number }, typeof settings, { hooks: Hook[] }>({
  name: 'hooks',
  settings,
  events: [began, sentBack],
  initial: { sentBack: 0 },

  reduce(own, event) {
    if (began.is(event)) own.context = event.data;
    if (sentBack.is(event)) own.sentBack++;
    if (usersWordsIn(event)) own.sentBack = 0;
    return own;
  },

  pinned: (own) => own.context,
  open: ({ hooks }) => openHooks(hooks),
});

function openHooks(all: Hook[]): FeatureInstance<{ context?: string[]; sentBack: number }, typeof settings> {
  return {
    async onStart(context) {
      if (!all.length || context.run.answer !== undefined) return {};
      const before = context.own.context;
      const said = await runHooks(all, 'SessionStart', { source: before ? 'resume' : 'startup' }, context);
      const news = said.context.filter((text) => !before?.includes(text));
      return reaction(
        { ...said, context: news },
        began(before?.length ? before : said.context),
        ...(said.block ? [notice(said.block)] : []),
      );
    },

    async beforeTool(context, call) {
      const { ref } = call;
      const said = await runHooks(
        all,
        'PreToolUse',
        { ...theirCall(call, context.run.folder), tool_use_id: ref },
        context,
      );
      const { events, verdict } = reaction(
        said,
        ...(said.ask && !said.block ? [{ type: 'approval.wanted' as const, ref, why: said.ask }] : []),
      );
      return { events, verdict: verdict ?? (said.block ? deny(said.block) : undefined) };
    },

    async afterTool(context, call) {
      const { status, text } = call.result;
      const response = {
        tool_response: { stdout: text, stderr: '', success: status === 'ok' },
        error: status === 'ok' ? undefined : text,
      };
      const facts = { ...theirCall(call, context.run.folder), tool_use_id: call.ref, ...response };
      const said = await runHooks(all, status === 'ok' ? 'PostToolUse' : 'PostToolUseFailure', facts, context);
      return reaction(said, ...(said.block ? [message('hooks', said.block)] : []));
    },

    async beforeEnd(context) {
      const { own, run, settings } = context;
      // A helper's end is another event there, SubagentStop.
      if (run.terms?.member) return {};
      const facts = { stop_hook_active: own.sentBack > 0, last_assistant_message: run.answer };
      const { block, ...said } = await runHooks(all, 'Stop', facts, context);
      // Any words for the model send it back to work, so they count as a refusal.
      const words = [block ?? [], said.context].flat().join('\n');
      const quiet = { ...said, context: [] };
      if (!words) return reaction(quiet);
      return own.sentBack < settings.stopHookLimit
        ? reaction(quiet, sentBack(null), message('hooks', words))
        : reaction({
            ...quiet,
            stop: `A hook still refuses the answer, past the --stop-hook-limit of ${settings.stopHookLimit}. ${words}`,
          });
    },
  };
}

/** It stands after steering, which brings the user's later messages. */
export const promptHooks = defineBuiltin<{ unheard: string[] }, Record<never, never>, { hooks: Hook[] }>({
  name: 'prompt-hooks',
  events: [heard],
  initial: { unheard: [] },

  reduce(own, event) {
    const words = usersWordsIn(event);
    if (words) own.unheard.push(words);
    return heard.is(event) || event.type === 'model.asked' ? { unheard: [] } : own;
  },
  open: ({ hooks }) => openPromptHooks(hooks),
});

function openPromptHooks(all: Hook[]): FeatureInstance<{ unheard: string[] }> {
  return {
    async beforeModel(context) {
      const { unheard } = context.own;
      if (!unheard.length || !all.length) return {};
      const said = await runHooks(all, 'UserPromptSubmit', { prompt: unheard.join('\n\n') }, context);
      // A refused message stays unheard, so that resuming does not slip it through.
      return said.block ? reaction({ ...said, stop: said.block }) : reaction(said, heard(null));
    },
  };
}
