// Decides on each call before it runs, asks the user where it must, and puts every decision on record.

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

const modeOf = ({ settings: { permission }, host }: PermissionsContext): Mode =>
  permission === 'auto' && !host.workspace.sandbox ? 'ask' : permission;

/** What the sandbox's refusals look like in a command's output. */
const SYMPTOMS: [RegExp, string][] = [
  [/Read-only file system|\bEROFS\b/, prompts.READ_ONLY_FILES],
  [/longrein\.ya?ml.{0,500}Device or resource busy|could not write config file/, prompts.GUARDED],
  [
    /Could not resolve host|\bEAI_AGAIN\b|failure in name resolution|Network is unreachable|\bENETUNREACH\b/,
    prompts.CLOSED,
  ],
];

/** From `beforeTool` to `approveTool`, which get the same object for a call. */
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
    if (sandboxProblem)
      events.push(
        notice((isReadOnly ? prompts.noCommands : prompts.fallback)(sandboxProblem) + adviceOn(sandboxProblem)),
      );
    const bounds = sandbox
      ? prompts.bounds({ ...sandbox, isReadOnly })
      : own.bounds && 'Commands no longer run in a sandbox.';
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
    const byRules = await judge(call, policy, host.workspace);
    const why = byRules.decision === 'allow' && mode !== 'full' && own.wanted?.ref === call.ref && own.wanted.why;
    const judgement: Judgement = why ? { ...byRules, decision: 'ask', rule: why } : byRules;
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
    // A message in place of an answer is a no.
    const given =
      (await answerIn(host, call.ref)) ??
      (userSpokeSinceLastStep(run) ? { isAllowed: false, by: 'a message' } : undefined);
    // Whoever answers must see all of it, with its lines.
    if (!given) await host.record(asked({ ...facts, what }));
    const answer = given ?? (await awaitAnswer(host, { run: run.id, ref: call.ref, what }));
    return answer
      ? answered(context, judgement, facts, answer)
      : { verdict: pause('approval', prompts.waiting(what, run.id)) };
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
