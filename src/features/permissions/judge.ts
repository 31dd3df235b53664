// Decides whether a tool call is allowed, denied or needs approval: first by the user's rules, then by the mode and the
// sandbox.
import { resolve } from 'node:path';
import type { ResolvedCall } from '../../core/calls.ts';
import type { Rule } from '../../core/rules.ts';
import { namesTool, restrictsTool } from '../../core/tool-rules.ts';
import type { Workspace } from '../../core/workspace.ts';
import { locate, pathFits, shown } from '../../util/paths.ts';
import { restrictedBy } from '../../workspace/files/path-rules.ts';
import { realTarget } from '../../workspace/files/text-file.ts';
import { isRestricted } from '../../workspace/sandbox/hosts.ts';
import { type CommandLine, parseCommandLine } from '../../workspace/syntax/command-line.ts';
import { commandFits, restrictsCommand } from './command-rules.ts';
import { pathsNamedIn, urlsNamedIn } from './named-in-command.ts';
import * as prompts from './prompts.ts';

export type Mode = 'read-only' | 'ask' | 'auto' | 'full';
export type Tier = 'read' | 'write' | 'command';

export interface Policy {
  mode: Mode;
  allow: Rule[];
  ask: Rule[];
  deny: Rule[];
  /** What the user has answered "always" to. */
  grants: ReadonlySet<string>;
  /** The shell's working directory, if it is not the workspace's root. */
  shellsFolder?: string;
}

export interface Judgement {
  tier: Tier;
  what: string;
  decision: 'allow' | 'ask' | 'deny';
  /** The rule, mode or other ground that decided, as the audit shows it. */
  rule: string;
  /** What the model is told if the call is denied. */
  reason?: string;
  /** The grants that are stored if the user answers "always". */
  grants: string[];
}

/**
 * One thing that a call does, such as a command or a write. The call is allowed only if every effect is, and is denied
 * if any effect is.
 */
interface Part {
  /** The grant that is stored for this effect if the user answers "always". */
  grant: string;
  isAllowedBy(rule: Rule): boolean;
  /** Whether a deny or ask rule applies. These match more widely than allow rules do. */
  isCaughtBy(rule: Rule): boolean;
}

export async function judge(
  { tool, input, readOnly }: ResolvedCall,
  policy: Policy,
  workspace: Workspace,
): Promise<Judgement> {
  let tier: Tier = 'command';
  if (readOnly) tier = 'read';
  else if (tool.target === 'path') tier = 'write';
  const given = tool.target === 'path' ? locate(workspace, String(input.path ?? '.')) : undefined;
  const path = given ? await realTarget(given).catch(() => given) : undefined;
  const command = tool.target === 'command' ? (tool.command ?? String(input.command)) : undefined;
  const what = `${tool.name} ${path ? shown(workspace, path) : (command ?? JSON.stringify(input))}`;

  const hasPatterns = [policy.ask, policy.deny].flat().some(({ kind }) => kind !== 'tool');
  const needsParts =
    policy.mode === 'ask' || hasPatterns || policy.allow.some(({ kind }) => kind === 'bash' || kind === 'write');
  const line = command !== undefined && needsParts ? await parseCommandLine(command) : undefined;
  // Stands for the call as a whole, when its effects are not known. No rule with a pattern matches it.
  const whole: Part = {
    grant: command === undefined ? tool.name : what,
    isAllowedBy: () => false,
    isCaughtBy: () => false,
  };
  let parts: Part[] = [];
  if (line) parts = await commandParts(line, whole, workspace);
  else if (given && path) parts = [pathPart(readOnly ? 'read' : 'write', [path, given], workspace)];
  if (!parts.length) parts = [whole];

  const verdict = (decision: Judgement['decision'], rule: string, reason?: string): Judgement => ({
    tier,
    what,
    decision,
    rule,
    reason,
    grants: parts.map(({ grant }) => grant),
  });
  const names = [tool.name, tool.alias?.(input) ?? tool.name];
  const isOfTool = (rule: Rule, matches = namesTool): boolean =>
    rule.kind === 'tool' && names.some((name) => matches(rule.pattern, name));
  const address = tool.name === 'browser' && typeof input.url === 'string' ? input.url : undefined;
  const isNamed = hasPatterns ? await namedByCall(line, address, policy, workspace) : () => false;
  const catching = (rules: Rule[]): Rule | undefined =>
    rules.find((rule) => isOfTool(rule, restrictsTool) || isNamed(rule) || parts.some((part) => part.isCaughtBy(rule)));
  // If part of the command line is computed, any `bash(…)` rule might apply to it.
  const mightCatch = (rules: Rule[]): Rule | undefined =>
    line?.hasUnknown ? rules.find(({ kind }) => kind === 'bash') : undefined;

  const denial = catching(policy.deny);
  if (denial) return verdict('deny', `deny ${denial.text}`, prompts.byRule(denial.text));
  const doubt = mightCatch(policy.deny);
  if (doubt) return verdict('deny', `deny ${doubt.text}`, prompts.unknown(doubt.text));
  if (policy.mode === 'full') return verdict('allow', 'mode full');

  const access = path ? workspace.access(path) : undefined;
  if (access === 'hidden') return verdict('deny', 'hidden', prompts.HIDDEN);
  const isConfined = tool.target === 'command' && workspace.sandbox !== undefined;
  const isFree = tier === 'read' || tool.target === 'run';
  if (policy.mode === 'read-only' && !isFree && tool.target !== 'command')
    return verdict('deny', 'mode read-only', prompts.READ_ONLY);

  const isGranted = parts.every(({ grant }) => policy.grants.has(grant));
  const question = catching(policy.ask) ?? mightCatch(policy.ask);
  if (question) return isGranted ? verdict('allow', 'always') : verdict('ask', `ask ${question.text}`);
  if (isFree) return verdict('allow', 'free');

  if (path && access !== 'rw') {
    const isGuarded = workspace.access(workspace.root) === 'rw' && !shown(workspace, path).startsWith('/');
    if (isGuarded) return verdict('deny', 'guarded', prompts.GUARDED);
    if (policy.mode === 'auto' && !policy.allow.some((rule) => parts.some((part) => part.isAllowedBy(rule))))
      return verdict('deny', 'outside', prompts.outside(path));
  } else if (policy.mode === 'auto' || (policy.mode === 'read-only' && isConfined))
    return verdict('allow', isConfined ? 'sandbox' : `mode ${policy.mode}`);

  // An allow rule that names only a tool does not cover paths outside the workspace.
  const allowing = parts.map((part) =>
    policy.allow.find((rule) => (isOfTool(rule) && (!path || access === 'rw')) || part.isAllowedBy(rule)),
  );
  if (allowing.every(Boolean))
    return verdict('allow', `allow ${[...new Set(allowing.map((rule) => rule?.text))].join(', ')}`);
  if (policy.mode === 'read-only') return verdict('deny', 'mode read-only', prompts.NO_SANDBOX);
  if (policy.mode === 'auto') return verdict('deny', 'outside', prompts.outside(path ?? ''));
  const isEachAllowed = parts.every((part, index) => allowing[index] || policy.grants.has(part.grant));
  return isEachAllowed ? verdict('allow', 'always') : verdict('ask', 'mode ask');
}

/**
 * `paths` has the real path first, then the path as given. Only the real path can match an allow rule, and either can
 * match a deny rule, so a symbolic link gains nothing.
 */
function pathPart(kind: 'read' | 'write', paths: string[], workspace: Workspace): Part {
  const [real = ''] = paths;
  // The sandbox's temporary directory has another path on the host.
  const names = [...paths, resolve(workspace.root, shown(workspace, real))];
  return {
    grant: `${kind} ${real}`,
    isAllowedBy: (rule) => rule.kind === kind && pathFits(workspace, real, rule.pattern),
    isCaughtBy: (rule) =>
      (rule.kind === kind || rule.kind === 'read') && names.some(restrictedBy(workspace, [rule.pattern])),
  };
}

const partsAt = (kind: 'read' | 'write', paths: string[], workspace: Workspace): Promise<Part[]> =>
  Promise.all(paths.map(async (path) => pathPart(kind, [await realTarget(path).catch(() => path), path], workspace)));

async function commandParts(
  { commands, writes, hasUnknown }: CommandLine,
  whole: Part,
  workspace: Workspace,
): Promise<Part[]> {
  const ran = commands.map(
    (command): Part => ({
      grant: `bash ${JSON.stringify(command)}`,
      isAllowedBy: (rule) => rule.kind === 'bash' && commandFits(command, rule.pattern),
      isCaughtBy: (rule) => rule.kind === 'bash' && restrictsCommand(rule.pattern, command),
    }),
  );
  const written = await partsAt(
    'write',
    writes.map((name) => locate(workspace, name)),
    workspace,
  );
  const isComputed = hasUnknown || writes.some((name) => /[$`]/.test(name));
  return [...ran, ...written, ...(isComputed ? [whole] : [])];
}

/**
 * Returns a test of whether a deny or ask rule matches a file or a host in the call's arguments. Such files and hosts
 * need no allow rule of their own.
 */
async function namedByCall(
  line: CommandLine | undefined,
  address: string | undefined,
  { shellsFolder }: Policy,
  workspace: Workspace,
): Promise<(rule: Rule) => boolean> {
  const { read = [], written = [] } = line ? pathsNamedIn(line, workspace, shellsFolder ?? workspace.root) : {};
  const parts = [...(await partsAt('read', read, workspace)), ...(await partsAt('write', written, workspace))];
  const opened = address && URL.canParse(address) ? [new URL(address)] : [];
  // In a sandbox the proxy enforces host rules, and `localhost` there means the run's own servers.
  const urls = workspace.sandbox ? [] : [...opened, ...(line ? urlsNamedIn(line) : [])];
  return (rule) =>
    rule.kind === 'host'
      ? urls.some((url) =>
          isRestricted([rule.pattern], url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80)),
        )
      : parts.some((part) => part.isCaughtBy(rule));
}
