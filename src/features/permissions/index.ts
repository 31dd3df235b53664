// The `permissions` feature: decides on each tool call before it runs, asks the user if needed, and records the
// decision.

import * as z from 'zod';
import { type Action, answerIn, asked, awaitAnswer, decided } from '../../core/approval.ts';
import { defineBuiltin } from '../../core/builtin-feature.ts';
import { message, notice } from '../../core/events.ts';
import { type Deny, deny, type Halt, type HookContext, type HookResult, pause } from '../../core/feature.ts';
import type { ApprovalAnswer } from '../../core/journal.ts';
import { allowRule, restrictingRule, rulesOf } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import { userSpokeSinceLastStep } from '../../core/state.ts';
import { shellState } from '../../tools/shell/contract.ts';
import { oneLine } from '../../util/text.ts';
import { adviceOn } from '../../workspace/sandbox/advice.ts';
import { explained, type PermissionsState, refused } from './contract.ts';
import { watchForCreated } from './created-files.ts';
import { type Judgement, judge, type Mode } from './judge.ts';
import { withSlipsRead } from './mcp-slips.ts';
import * as prompts from './prompts.ts';

const rules = (rule: z.ZodString, description: string) =>
  z.array(rule).optional().meta({ placeholder: 'RULE', description, accumulates: true });

const settings = {
  permission: z
    .enum(['read-only', 'ask', 'auto', 'full'])
    .default('auto')
    .meta({ placeholder: 'MODE', description: 'what the model may do' }),
  allow: rules(allowRule, 'what needs no approval'),
  ask: rules(restrictingRule, 'what needs approval in any mode but full'),
  deny: rules(restrictingRule, 'what is never done'),
};

type PermissionsContext = HookContext<PermissionsState, z.infer<z.ZodObject<typeof settings>>>;

/** `auto` relies on the sandbox, so without one it falls back to `ask`. */
const modeOf = ({ settings: { permission }, host }: PermissionsContext): Mode =>
  permission === 'auto' && !host.workspace.sandbox ? 'ask' : permission;

/** What the sandbox's refusals look like in a command's output, each with the explanation for the model. */
const SYMPTOMS: [RegExp, string][] = [
  [/Read-only file system|\bEROFS\b/, prompts.READ_ONLY_FILES],
  [/longrein\.ya?ml.{0,500}Device or resource busy|could not write config file/, prompts.GUARDED],
  [
    /Could not resolve host|\bEAI_AGAIN\b|failure in name resolution|Network is unreachable|\bENETUNREACH\b/,
    prompts.CLOSED,
  ],
];

/** Carries a decision to ask from `beforeTool` to `approveTool`. Both hooks receive the same object for a call. */
const needingApproval = new WeakMap<object, Judgement>();

const actionOf = (ref: string, { tier, what, rule }: Judgement): Action => ({
  ref,
  tier,
  what: oneLine(what, 2000),
  rule,
});

export const permissions = defineBuiltin<PermissionsState, typeof settings>({
  name: 'permissions',
  settings,
  events: [decided, asked, refused, explained],
  initial: { explained: [] },

  reduce(own, event) {
    if (asked.is(event)) own.waiting = event.data;
    const hasGoneOn = event.type === 'tool.finished' || (event.type === 'model.asked' && event.purpose === 'step');
    if (decided.is(event) || hasGoneOn) own.waiting = undefined;
    if (event.type === 'approval.wanted') own.wanted = { ref: event.ref, why: event.why };
    if (explained.is(event)) own.explained.push(event.data);
    if (event.type === 'message' && event.from === 'sandbox') own.bounds = event.text;
    return own;
  },

  onStart(context) {
    const { own, run, settings, host } = context;
    const { sandbox, sandboxProblem } = host.workspace;
    const isReadOnly = settings.permission === 'read-only';
    const line = sandbox
      ? `${settings.permission}, in ${sandbox.name}. Network: ${sandbox.hosts}.`
      : `${modeOf(context)}, with no sandbox.`;
    const events = [notice(`Permission: ${line}`)];
    if (sandboxProblem) {
      const consequence = isReadOnly ? prompts.noCommands(sandboxProblem) : prompts.fallback(sandboxProblem);
      events.push(notice(consequence + adviceOn(sandboxProblem)));
    }
    let bounds: string | undefined;
    if (sandbox) bounds = prompts.bounds({ ...sandbox, isReadOnly });
    else if (own.bounds) bounds = prompts.SANDBOX_GONE;
    if (bounds && bounds !== own.bounds && run.answer === undefined) events.push(message('sandbox', bounds));
    return { events };
  },

  async beforeTool(context, call) {
    const { settings, host, run, own } = context;
    const mode = modeOf(context);
    const grants = new Set(mode === 'ask' || settings.ask ? servicesOf(host).user.project.grants() : []);
    const policy = {
      mode,
      allow: rulesOf(settings.allow),
      ask: await withSlipsRead(rulesOf(settings.ask), call.tool.name, host),
      deny: await withSlipsRead(rulesOf(settings.deny), call.tool.name, host),
      grants,
      shellsFolder: shellState(run).folder,
    };
    let judgement = await judge(call, policy, host.workspace);
    // Another feature may want the user's approval for a call that the policy allows.
    const { wanted } = own;
    if (judgement.decision === 'allow' && mode !== 'full' && wanted?.ref === call.ref && wanted.why)
      judgement = { ...judgement, decision: 'ask', rule: wanted.why };
    const { decision, reason = '' } = judgement;
    if (decision === 'ask') {
      needingApproval.set(call, judgement);
      return {};
    }
    return {
      events: [decided({ ...actionOf(call.ref, judgement), isAllowed: decision === 'allow' })],
      verdict: decision === 'deny' ? deny(reason) : undefined,
    };
  },

  async approveTool(context, call) {
    const judgement = needingApproval.get(call);
    if (!judgement) return {};
    const { host, run } = context;
    const { what } = judgement;
    const facts = actionOf(call.ref, judgement);
    // If the user sent a message instead of an answer, that counts as a denial.
    const given =
      (await answerIn(host, call.ref)) ??
      (userSpokeSinceLastStep(run) ? { isAllowed: false, by: 'a message' } : undefined);
    // The request keeps the full text with its line breaks, because whoever answers must see all that will run.
    if (!given) await host.record(asked({ ...facts, what }));
    const answer = given ?? (await awaitAnswer(host, { run: run.id, ref: call.ref, what }));
    if (!answer) return { verdict: pause('approval', prompts.waiting(what, run.id)) };
    return answered(context, judgement, facts, answer);
  },

  async aroundTool({ settings, host: { workspace } }, { tool, ref }, run) {
    const denied = rulesOf(settings.deny).filter(({ kind }) => kind === 'write');
    if (tool.target !== 'command' || !denied.length) return run();
    const moveCreated = watchForCreated(workspace, denied, ref);
    const result = await run();
    const moved = moveCreated();
    if (!moved.length) return result;
    const events = [...(result.events ?? []), notice(prompts.movedForUser(moved))];
    return { ...result, status: 'error', text: `${result.text}\n${prompts.movedForModel(moved)}`, events };
  },

  afterTool({ own, host: { workspace } }, { tool, result }) {
    if (!workspace.sandbox || !tool.target || tool.target === 'path') return {};
    const unexplained = SYMPTOMS.filter(([sign, text]) => sign.test(result.text) && !own.explained.includes(text));
    return {
      events: unexplained.flatMap(([, text]) => [explained(text), message('permissions', text)]),
    };
  },

  beforeModel({ host }) {
    const values = host.workspace.sandbox?.takeRefused() ?? [];
    return {
      events: values.length ? [message('permissions', prompts.refusedForModel(values)), refused(values)] : [],
    };
  },

  onClose({ host: { workspace } }) {
    const values = workspace.sandbox?.takeRefused() ?? [];
    return {
      events: values.length ? [refused(values)] : [],
    };
  },

  pinned: (own) => own.bounds,
});

function answered(
  { host }: PermissionsContext,
  { grants }: Judgement,
  facts: Action,
  answer: ApprovalAnswer,
): HookResult<Halt | Deny> {
  const { isAllowed, isAlways, by, reason } = answer;
  if (isAllowed && isAlways) servicesOf(host).user.project.grant(grants);
  return {
    events: [decided({ ...facts, isAllowed, by })],
    verdict: isAllowed ? undefined : deny(prompts.byUser(reason)),
  };
}
