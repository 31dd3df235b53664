// What becomes of a call: by the user's rules first, and by the mode and the sandbox's bounds after them.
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
  /** Where the next command starts, if not at the root. */
  shellsFolder?: string;
}

export interface Judgement {
  tier: Tier;
  what: string;
  decision: 'allow' | 'ask' | 'deny';
  /** What decided. */
  rule: string;
  /** For the model, if it is denied. */
  reason?: string;
  /** What "always" would remember. */
  grants: string[];
}

/** One thing that a call does. Every one must be allowed, and any one can be denied. */
interface Part {
  grant: string;
  isAllowedBy(rule: Rule): boolean;
  isCaughtBy(rule: Rule): boolean;
}

export async function judge(
  { tool, input, readOnly }: ResolvedCall,
  policy: Policy,
  workspace: Workspace,
): Promise<Judgement> {
  const tier: Tier = readOnly ? 'read' : tool.target === 'path' ? 'write' : 'command';
  const given = tool.target === 'path' ? locate(workspace, String(input.path ?? '.')) : undefined;
  const path = given && (await realTarget(given).catch(() => given));
  const command = tool.target === 'command' ? (tool.command ?? String(input.command)) : undefined;
  const what = `${tool.name} ${path ? shown(workspace, path) : (command ?? JSON.stringify(input))}`;

  const hasPatterns = [policy.ask, policy.deny].flat().some(({ kind }) => kind !== 'tool');
  const needsParts =
    policy.mode === 'ask' || hasPatterns || policy.allow.some(({ kind }) => kind === 'bash' || kind === 'write');
  const line = command !== undefined && needsParts ? await parseCommandLine(command) : undefined;
  const whole: Part = {
    grant: command === undefined ? tool.name : what,
    isAllowedBy: () => false,
    isCaughtBy: () => false,
  };
  const own = line
    ? await commandParts(line, whole, workspace)
    : given && path
      ? [pathPart(readOnly ? 'read' : 'write', [path, given], workspace)]
      : [];
  const parts = own.length ? own : [whole];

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
  const mightCatch = (rules: Rule[]): Rule | undefined =>
    line?.hasUnknown ? rules.find(({ kind }) => kind === 'bash') : undefined;

  const denial = catching(policy.deny);
  if (denial) return verdict('deny', `deny ${denial.text}`, prompts.byRule(denial.text));
  const doubt = mightCatch(policy.deny);
  if (doubt) return verdict('deny', `deny ${doubt.text}`, prompts.unknown(doubt.text));
  if (policy.mode === 'full') return verdict('allow', 'mode full');

  const access = path && workspace.access(path);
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

  // A tool's bare name does not reach outside the workspace.
  const allowing = parts.map((part) =>
    policy.allow.find((rule) => (isOfTool(rule) && (!path || access === 'rw')) || part.isAllowedBy(rule)),
  );
  if (allowing.every(Boolean))
    return verdict('allow', `allow ${[...new Set(allowing.map((rule) => rule?.text))].join(', ')}`);
  if (policy.mode === 'read-only') return verdict('deny', 'mode read-only', prompts.NO_SANDBOX);
  if (policy.mode === 'auto') return verdict('deny', 'outside', prompts.outside(path ?? ''));
  return parts.every((part, index) => allowing[index] || policy.grants.has(part.grant))
    ? verdict('allow', 'always')
    : verdict('ask', 'mode ask');
}

/** The first path is the real one. A link cannot earn a path an allowance, nor save it from a denial. */
function pathPart(kind: 'read' | 'write', paths: string[], workspace: Workspace): Part {
  const [real = ''] = paths;
  // The sandbox's temporary folder has another name on this machine.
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

/** Whether a rule catches a file or a host that the call only names. These need no allowance of their own. */
async function namedByCall(
  line: CommandLine | undefined,
  address: string | undefined,
  { shellsFolder }: Policy,
  workspace: Workspace,
): Promise<(rule: Rule) => boolean> {
  const { read = [], written = [] } = line ? pathsNamedIn(line, workspace, shellsFolder ?? workspace.root) : {};
  const parts = [...(await partsAt('read', read, workspace)), ...(await partsAt('write', written, workspace))];
  const opened = address && URL.canParse(address) ? [new URL(address)] : [];
  // The sandbox's proxy refuses hosts by itself, and a server that commands start is at its own localhost.
  const urls = workspace.sandbox ? [] : [...opened, ...(line ? urlsNamedIn(line) : [])];
  return (rule) =>
    rule.kind === 'host'
      ? urls.some((url) =>
          isRestricted([rule.pattern], url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80)),
        )
      : parts.some((part) => part.isCaughtBy(rule));
}
