// Decides whether a tool call is allowed, denied or needs approval: first by the user's rules, then by the mode and the
// sandbox.

import { resolve } from 'node:path';
import type { ResolvedCall } from '../../core/calls.ts';
import type { PermissionRule } from '../../core/rules.ts';
import { namesTool, restrictsTool } from '../../core/tool-rules.ts';
import type { Workspace } from '../../core/workspace.ts';
import { stringifyExactly } from '../../util/large-integers.ts';
import { createRestrictedPathMatcher } from '../../workspace/files/path-rules.ts';
import { resolveWriteTarget } from '../../workspace/files/text-file.ts';
import { matchesAllowPattern, resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { isHostRestricted } from '../../workspace/sandbox/hosts.ts';
import { type CommandLine, parseCommandLine } from '../../workspace/syntax/command-line.ts';
import { matchesCommandPrefix, restrictsCommand } from './command-rules.ts';
import {
  exactGrant,
  findLineDir,
  grantIn,
  isToldByWords,
  type PermissionGrant,
  prefixGrant,
  resolveFrom,
} from './grants.ts';
import { findNamedPaths, findNamedUrls } from './named-in-command.ts';
import { findReadingCommands } from './only-reads.ts';
import * as prompts from './prompts.ts';

export type PermissionMode = 'read-only' | 'ask' | 'auto' | 'full';
export type PermissionTier = 'read' | 'write' | 'command';

export interface PermissionPolicy {
  mode: PermissionMode;
  allow: PermissionRule[];
  ask: PermissionRule[];
  deny: PermissionRule[];
  /** What the user has answered "always" to. */
  grants: ReadonlySet<string>;
  /** The shell's working directory, if it is not the workspace's root. */
  shellDir?: string;
  /** The names of the variables that the shell has exported. Absent where that is not known, as for another vendor's agent. */
  shellVariables?: string[];
}

export interface PermissionRuling {
  tier: PermissionTier;
  what: string;
  decision: 'allow' | 'ask' | 'deny';
  /** The rule, mode or other ground that decided, as the audit shows it. */
  rule: string;
  /** What the model is told if the call is denied. */
  reason?: string;
  /** The grants that are stored if the user answers "always". */
  grants: PermissionGrant[];
}

/**
 * One thing that a call does, such as a command or a write. The call is allowed only if every effect is, and is denied
 * if any effect is.
 */
interface CallEffect {
  /** The grant that covers this effect and no other. */
  grant: PermissionGrant;
  /** A grant that covers commands like it too. It does not lift an ask rule. */
  widerGrant?: PermissionGrant;
  /** The words of a command. */
  command?: string[];
  isAllowedBy(rule: PermissionRule): boolean;
  /** Whether a deny or ask rule applies. These match more widely than allow rules do. */
  isRestrictedBy(rule: PermissionRule): boolean;
}

export async function decidePermission(
  { tool, input, readOnly }: ResolvedCall,
  policy: PermissionPolicy,
  workspace: Workspace,
): Promise<PermissionRuling> {
  let tier: PermissionTier = 'command';
  if (readOnly) tier = 'read';
  else if (tool.target === 'path') tier = 'write';
  const givenPath = tool.target === 'path' ? resolveHostPath(workspace, String(input.path ?? '.')) : undefined;
  const path = givenPath ? await resolveWriteTarget(givenPath).catch(() => givenPath) : undefined;
  const command = tool.target === 'command' ? (tool.command ?? String(input.command)) : undefined;
  const what = `${tool.name} ${path ? toDisplayPath(workspace, path) : (command ?? stringifyExactly(input))}`;

  const hasPatterns = [policy.ask, policy.deny].flat().some(({ kind }) => kind !== 'tool');
  const needsEffects =
    policy.mode === 'ask' || hasPatterns || policy.allow.some(({ kind }) => kind === 'bash' || kind === 'write');
  const line = command !== undefined && needsEffects ? await parseCommandLine(command) : undefined;
  const shellDir = resolveHostPath(workspace, policy.shellDir ?? workspace.root);
  // Stands for the call as a whole, when its effects are not known. No rule with a pattern matches it.
  const wholeCall: CallEffect = {
    grant:
      command === undefined
        ? { key: tool.name, covers: `every call of ${tool.name}` }
        : grantIn(shellDir, { key: what, covers: 'exactly this command line' }, workspace),
    isAllowedBy: () => false,
    isRestrictedBy: () => false,
  };
  let effects: CallEffect[] = [];
  if (line) effects = await commandEffects(command ?? '', line, wholeCall, workspace, shellDir);
  else if (givenPath && path) effects = [pathEffect(readOnly ? 'read' : 'write', [path, givenPath], workspace)];
  if (!effects.length) effects = [wholeCall];

  const ruling = (decision: PermissionRuling['decision'], rule: string, reason?: string): PermissionRuling => ({
    tier,
    what,
    decision,
    rule,
    reason,
    grants: [],
  });
  const askFor = (rule: string, grants: PermissionGrant[]): PermissionRuling => ({ ...ruling('ask', rule), grants });
  const isStored = (grant?: PermissionGrant): boolean => grant !== undefined && policy.grants.has(grant.key);
  const names = [tool.name, tool.alias?.(input) ?? tool.name];
  const matchesTool = (rule: PermissionRule, matches = namesTool): boolean =>
    rule.kind === 'tool' && names.some((name) => matches(rule.pattern, name));
  const address = tool.name === 'browser' && typeof input.url === 'string' ? input.url : undefined;
  const matchesArgument = hasPatterns ? await createArgumentMatcher(line, address, policy, workspace) : () => false;
  const findRestricting = (rules: PermissionRule[]): PermissionRule | undefined =>
    rules
      .filter(({ sparesCommands }) => !(line && sparesCommands))
      .find(
        (rule) =>
          matchesTool(rule, restrictsTool) ||
          matchesArgument(rule) ||
          effects.some((effect) => effect.isRestrictedBy(rule)),
      );
  // If part of the command line is computed, any `bash(…)` rule might apply to it.
  const findPossiblyRestricting = (rules: PermissionRule[]): PermissionRule | undefined =>
    line?.hasUnknown ? rules.find(({ kind }) => kind === 'bash') : undefined;

  const denyRule = findRestricting(policy.deny);
  if (denyRule) return ruling('deny', `deny ${denyRule.text}`, prompts.deniedByRule(denyRule.text));
  const possibleDenyRule = findPossiblyRestricting(policy.deny);
  if (possibleDenyRule)
    return ruling('deny', `deny ${possibleDenyRule.text}`, prompts.deniedAsComputed(possibleDenyRule.text));
  if (policy.mode === 'full') return ruling('allow', 'mode full');

  const access = path ? workspace.access(path) : undefined;
  if (access === 'hidden') return ruling('deny', 'hidden', prompts.HIDDEN);
  const isSandboxed = tool.target === 'command' && workspace.sandbox !== undefined;
  const isFree = tier === 'read' || tool.target === 'run';
  if (policy.mode === 'read-only' && !isFree && tool.target !== 'command')
    return ruling('deny', 'mode read-only', prompts.READ_ONLY);

  const exactGrants = effects.map(({ grant }) => grant);
  const askRule = findRestricting(policy.ask) ?? findPossiblyRestricting(policy.ask);
  if (askRule)
    return exactGrants.every(isStored) ? ruling('allow', 'always') : askFor(`ask ${askRule.text}`, exactGrants);
  if (isFree) return ruling('allow', 'free');

  if (path && access !== 'rw') {
    const isGuarded = workspace.access(workspace.root) === 'rw' && !toDisplayPath(workspace, path).startsWith('/');
    if (isGuarded) return ruling('deny', 'guarded', prompts.GUARDED);
    if (policy.mode === 'auto' && !policy.allow.some((rule) => effects.some((effect) => effect.isAllowedBy(rule))))
      return ruling('deny', 'outside', prompts.deniedOutside(path));
  } else if (policy.mode === 'auto' || (policy.mode === 'read-only' && isSandboxed))
    return ruling('allow', isSandboxed ? 'sandbox' : `mode ${policy.mode}`);

  // An allow rule that names only a tool does not cover paths outside the workspace.
  const allowRules = effects.map((effect) =>
    policy.allow.find((rule) => (matchesTool(rule) && (!path || access === 'rw')) || effect.isAllowedBy(rule)),
  );
  if (allowRules.every(Boolean))
    return ruling('allow', `allow ${[...new Set(allowRules.map((rule) => rule?.text))].join(', ')}`);
  if (policy.mode === 'read-only') return ruling('deny', 'mode read-only', prompts.NO_SANDBOX);
  if (policy.mode === 'auto') return ruling('deny', 'outside', prompts.deniedOutside(path ?? ''));

  const reading = line && tool.name === 'bash' ? readingCommandsOf(line, policy, workspace) : undefined;
  const acting = effects.filter(({ command }, index) => !allowRules[index] && !(command && reading?.has(command)));
  if (!acting.length) return ruling('allow', 'only reads');
  const open = acting.filter(({ grant, widerGrant }) => !isStored(grant) && !isStored(widerGrant));
  if (!open.length) return ruling('allow', 'always');
  return askFor(
    'mode ask',
    open.map(({ grant, widerGrant }) => widerGrant ?? grant),
  );
}

function readingCommandsOf(
  line: CommandLine,
  { ask, deny, shellDir, shellVariables: variables }: PermissionPolicy,
  workspace: Workspace,
): Set<string[]> | undefined {
  if (!variables) return undefined;
  const hasReadRules = [...ask, ...deny].some(({ kind }) => kind === 'read');
  return findReadingCommands(line, { workspace, folder: shellDir ?? workspace.root, variables, hasReadRules });
}

/**
 * `paths` has the real path first, then the path as given. Only the real path can match an allow rule, and either can
 * match a deny rule, so a symbolic link gains nothing.
 */
function pathEffect(kind: 'read' | 'write', paths: string[], workspace: Workspace): CallEffect {
  const [real = ''] = paths;
  // The sandbox's temporary directory has another path on the host.
  const names = [...paths, resolve(workspace.root, toDisplayPath(workspace, real))];
  return {
    grant: {
      key: `${kind} ${real}`,
      covers: `${kind === 'read' ? 'reading' : 'any change to'} ${toDisplayPath(workspace, real)}`,
    },
    isAllowedBy: (rule) => rule.kind === kind && matchesAllowPattern(workspace, real, rule.pattern),
    isRestrictedBy: (rule) =>
      (rule.kind === kind || rule.kind === 'read') &&
      names.some(createRestrictedPathMatcher(workspace, [rule.pattern])),
  };
}

const pathEffects = (kind: 'read' | 'write', paths: string[], workspace: Workspace): Promise<CallEffect[]> =>
  Promise.all(
    paths.map(async (path) => pathEffect(kind, [await resolveWriteTarget(path).catch(() => path), path], workspace)),
  );

async function commandEffects(
  text: string,
  line: CommandLine,
  wholeCall: CallEffect,
  workspace: Workspace,
  shellDir: string,
): Promise<CallEffect[]> {
  const { commands, writes, hasUnknown } = line;
  const lineDir = findLineDir(text, line, shellDir, workspace);
  function grantFor(command: string[]): PermissionGrant {
    if (!lineDir || !isToldByWords(command, line)) return wholeCall.grant;
    return grantIn(command[0] === 'cd' ? shellDir : lineDir, exactGrant(command), workspace);
  }
  const executed = commands.map(
    (command): CallEffect => ({
      command,
      grant: grantFor(command),
      widerGrant: prefixGrant(command),
      isAllowedBy: (rule) => rule.kind === 'bash' && matchesCommandPrefix(command, rule.pattern),
      isRestrictedBy: (rule) => rule.kind === 'bash' && restrictsCommand(rule.pattern, command),
    }),
  );
  const written = await pathEffects(
    'write',
    writes.map((name) => resolveFrom(lineDir ?? shellDir, name, workspace)),
    workspace,
  );
  const isComputed = hasUnknown || writes.some((name) => /[$`]/.test(name));
  // Where the directory is not known, neither is the file that a grant would name.
  if (!lineDir) for (const effect of written) effect.grant = wholeCall.grant;
  return [...executed, ...written, ...(isComputed ? [wholeCall] : [])];
}

/**
 * Returns a test of whether a deny or ask rule matches a file or a host in the call's arguments. Such files and hosts
 * need no allow rule of their own.
 */
async function createArgumentMatcher(
  line: CommandLine | undefined,
  address: string | undefined,
  { shellDir }: PermissionPolicy,
  workspace: Workspace,
): Promise<(rule: PermissionRule) => boolean> {
  const { read = [], written = [] } = line ? findNamedPaths(line, workspace, shellDir ?? workspace.root) : {};
  const effects = [
    ...(await pathEffects('read', read, workspace)),
    ...(await pathEffects('write', written, workspace)),
  ];
  const opened = address && URL.canParse(address) ? [new URL(address)] : [];
  // In a sandbox the proxy enforces host rules, and `localhost` there means the run's own servers.
  const urls = workspace.sandbox ? [] : [...opened, ...(line ? findNamedUrls(line) : [])];
  return (rule) => {
    if (rule.kind === 'host') return urls.some((url) => isHostRestricted([rule.pattern], url.hostname, portOf(url)));
    return effects.some((effect) => effect.isRestrictedBy(rule));
  };
}

const portOf = ({ port, protocol }: URL): number => Number(port) || (protocol === 'https:' ? 443 : 80);
