// The `permissions` feature: decides on each tool call before it runs, asks the user if needed, and records the
// decision.

import * as z from 'zod';
import { asked, awaitAnswer, decided, findStoredAnswer, type PermissionAction } from '../../core/approval.ts';
import { defineBuiltin } from '../../core/builtin-feature.ts';
import { message, notice } from '../../core/events.ts';
import { type Deny, deny, type Halt, type HookContext, type HookResult, pause } from '../../core/feature.ts';
import type { ApprovalAnswer } from '../../core/journal.ts';
import { allowRule, parseRules, restrictingRule } from '../../core/rules.ts';
import { servicesOf } from '../../core/services.ts';
import { userSpokeSinceLastStep } from '../../core/state.ts';
import { previewChange } from '../../tools/files/contract.ts';
import { shellState } from '../../tools/shell/contract.ts';
import { oneLine } from '../../util/text.ts';
import { sandboxAdvice } from '../../workspace/sandbox/advice.ts';
import { findLinkedGitFolder } from '../../workspace/sandbox/mounts.ts';
import { errorExplained, hostsRefused, type PermissionsState } from './contract.ts';
import { watchForCreatedFiles } from './created-files.ts';
import { decidePermission, type PermissionMode, type PermissionPolicy, type PermissionRuling } from './decide.ts';
import { describeGrants } from './grants.ts';
import { correctMcpTypos } from './mcp-typos.ts';
import * as prompts from './prompts.ts';

const rulesSetting = (rule: z.ZodString, description: string) =>
  z.array(rule).optional().meta({ placeholder: 'RULE', description, accumulates: true });

const settings = {
  permission: z
    .enum(['read-only', 'ask', 'auto', 'full'])
    .default('auto')
    .meta({ placeholder: 'MODE', description: 'what the model may do' }),
  allow: rulesSetting(allowRule, 'what needs no approval'),
  ask: rulesSetting(restrictingRule, 'what needs approval in any mode but full'),
  deny: rulesSetting(restrictingRule, 'what is never done'),
};

type PermissionsContext = HookContext<PermissionsState, z.infer<z.ZodObject<typeof settings>>>;

/** `auto` relies on the sandbox, so without one it falls back to `ask`. */
const effectiveMode = ({ settings: { permission }, host }: PermissionsContext): PermissionMode =>
  permission === 'auto' && !host.workspace.sandbox ? 'ask' : permission;

/** What the sandbox's refusals look like in a command's output, each with the explanation for the model. */
const SANDBOX_ERRORS: [RegExp, string][] = [
  [/Read-only file system|\bEROFS\b/, prompts.READ_ONLY_FILES],
  [
    /(?:longrein\.ya?ml|\.claude\/settings).{0,500}Device or resource busy|could not write config file/,
    prompts.GUARDED,
  ],
  [
    /Could not resolve host|\bEAI_AGAIN\b|failure in name resolution|Network is unreachable|\bENETUNREACH\b/,
    prompts.NETWORK_CLOSED,
  ],
];

/** Carries a decision to ask from `beforeTool` to `approveTool`. Both hooks receive the same object for a call. */
const needingApproval = new WeakMap<object, PermissionRuling>();

const actionOf = (ref: string, { tier, what, rule }: PermissionRuling): PermissionAction => ({
  ref,
  tier,
  what: oneLine(what, 2000),
  rule,
});

export const permissions = defineBuiltin<PermissionsState, typeof settings>({
  name: 'permissions',
  settings,
  events: [decided, asked, hostsRefused, errorExplained],
  initial: { explained: [] },

  reduce(own, event) {
    if (asked.is(event)) own.waiting = event.data;
    const hasGoneOn = event.type === 'tool.finished' || (event.type === 'model.asked' && event.purpose === 'step');
    if (decided.is(event) || hasGoneOn) own.waiting = undefined;
    if (event.type === 'approval.wanted') own.wanted = { ref: event.ref, why: event.why };
    if (errorExplained.is(event)) own.explained.push(event.data);
    if (event.type === 'message' && event.from === 'sandbox') own.sandboxNote = event.text;
    return own;
  },

  onStart(context) {
    const { own, run, settings, host } = context;
    const { sandbox, sandboxProblem } = host.workspace;
    const isReadOnly = settings.permission === 'read-only';
    const line = sandbox
      ? `${settings.permission}, in ${sandbox.name}. Network: ${sandbox.hosts}.`
      : `${effectiveMode(context)}, with no sandbox.`;
    const events = [notice(`Permission: ${line}`)];
    if (sandboxProblem) {
      const consequence = isReadOnly ? prompts.noCommands(sandboxProblem) : prompts.fallbackToAsk(sandboxProblem);
      events.push(notice(consequence + sandboxAdvice(sandboxProblem)));
    }
    const gitFolder = sandbox && !isReadOnly && !run.terms ? findLinkedGitFolder(host.workspace.root) : undefined;
    if (gitFolder && host.workspace.access(gitFolder) !== 'rw') events.push(notice(prompts.gitFolderClosed(gitFolder)));
    let sandboxNote: string | undefined;
    if (sandbox) sandboxNote = prompts.describeSandbox({ ...sandbox, isReadOnly });
    else if (own.sandboxNote) sandboxNote = prompts.SANDBOX_GONE;
    if (sandboxNote && sandboxNote !== own.sandboxNote && run.answer === undefined)
      events.push(message('sandbox', sandboxNote));
    return { events };
  },

  async beforeTool(context, call) {
    const { settings, host, run, own } = context;
    const mode = effectiveMode(context);
    const grants = new Set(mode === 'ask' || settings.ask ? servicesOf(host).user.project.grants() : []);
    const policy: PermissionPolicy = {
      mode,
      allow: parseRules(settings.allow),
      ask: await correctMcpTypos(parseRules(settings.ask), call.tool.name, host),
      deny: await correctMcpTypos(parseRules(settings.deny), call.tool.name, host),
      grants,
      shellDir: shellState(run).folder,
      shellVariables: run.usesModelLoop ? (shellState(run).variables ?? []) : undefined,
    };
    let ruling = await decidePermission(call, policy, host.workspace);
    // Another feature may want the user's approval for a call that the policy allows.
    const { wanted } = own;
    if (ruling.decision === 'allow' && mode !== 'full' && wanted?.ref === call.ref && wanted.why)
      ruling = { ...ruling, decision: 'ask', rule: wanted.why };
    const { decision, reason = '' } = ruling;
    if (decision === 'ask') {
      needingApproval.set(call, ruling);
      return {};
    }
    return {
      events: [decided({ ...actionOf(call.ref, ruling), isAllowed: decision === 'allow' })],
      verdict: decision === 'deny' ? deny(reason) : undefined,
    };
  },

  async approveTool(context, call) {
    const ruling = needingApproval.get(call);
    if (!ruling) return {};
    const { host, run } = context;
    const { what } = ruling;
    const action = actionOf(call.ref, ruling);
    // If the user sent a message instead of an answer, that counts as a denial.
    const knownAnswer =
      (await findStoredAnswer(host, call.ref)) ??
      (userSpokeSinceLastStep(run) ? { isAllowed: false, by: 'a message' } : undefined);
    if (knownAnswer) return applyAnswer(context, ruling, action, knownAnswer);
    // The request keeps the full text with its line breaks, because whoever answers must see all that will run.
    const shown = { what, always: describeGrants(ruling.grants), diff: await previewChange(call, host) };
    await host.record(asked({ ...action, ...shown }));
    const answer = await awaitAnswer(host, { run: run.id, ref: call.ref, ...shown });
    if (!answer) return { verdict: pause('approval', prompts.waitingForApproval(what, run.id, shown.always)) };
    return applyAnswer(context, ruling, action, answer);
  },

  async aroundTool({ settings, host: { workspace } }, { tool, ref }, run) {
    const denied = parseRules(settings.deny).filter(({ kind, sparesCommands }) => kind === 'write' && !sparesCommands);
    if (tool.target !== 'command' || !denied.length) return run();
    const moveCreated = watchForCreatedFiles(workspace, denied, ref);
    const result = await run();
    const moved = moveCreated();
    if (!moved.length) return result;
    const events = [...(result.events ?? []), notice(prompts.movedForUser(moved))];
    return { ...result, status: 'error', text: `${result.text}\n${prompts.movedForModel(moved)}`, events };
  },

  afterTool({ own, host: { workspace } }, { tool, result }) {
    if (!workspace.sandbox || !tool.target || tool.target === 'path') return {};
    const unexplained = SANDBOX_ERRORS.filter(
      ([pattern, text]) => pattern.test(result.text) && !own.explained.includes(text),
    );
    return {
      events: unexplained.flatMap(([, text]) => [errorExplained(text), message('permissions', text)]),
    };
  },

  beforeModel({ host }) {
    const refusedHosts = host.workspace.sandbox?.takeRefused() ?? [];
    if (!refusedHosts.length) return {};
    return { events: [message('permissions', prompts.refusedForModel(refusedHosts)), hostsRefused(refusedHosts)] };
  },

  onClose({ host: { workspace } }) {
    const refusedHosts = workspace.sandbox?.takeRefused() ?? [];
    return {
      events: refusedHosts.length ? [hostsRefused(refusedHosts)] : [],
    };
  },

  pinned: (own) => own.sandboxNote,
});

function applyAnswer(
  { host }: PermissionsContext,
  { grants }: PermissionRuling,
  action: PermissionAction,
  answer: ApprovalAnswer,
): HookResult<Halt | Deny> {
  const { isAllowed, isAlways, by, reason } = answer;
  if (isAllowed && isAlways) servicesOf(host).user.project.grant(grants.map(({ key }) => key));
  return {
    events: [decided({ ...action, isAllowed, by })],
    verdict: isAllowed ? undefined : deny(prompts.deniedByUser(reason)),
  };
}
