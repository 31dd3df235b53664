// What becomes of a call: by the user's rules first, and by the mode and the sandbox's bounds after them.
import { basename, resolve } from 'node:path';
import type { ResolvedCall } from '../../core/calls.ts';
import { fits, type Rule } from '../../core/rules.ts';
import type { Workspace } from '../../core/workspace.ts';
import { type CommandLine, invocationsOf, parseCommandLine } from '../../workspace/command-line.ts';
import { locate, pathFits, shown } from '../../workspace/paths.ts';
import { realTarget } from '../../workspace/text-file.ts';
import * as words from './words.ts';

export type Mode = 'read-only' | 'ask' | 'auto' | 'full';
export type Tier = 'read' | 'write' | 'command';

export interface Policy {
  mode: Mode;
  allow: Rule[];
  ask: Rule[];
  deny: Rule[];
  /** What the user has answered "always" to. */
  grants: ReadonlySet<string>;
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

  const needsParts =
    policy.mode === 'ask' ||
    [policy.allow, policy.ask, policy.deny].flat().some(({ kind }) => kind === 'bash' || kind === 'write');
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
  const isOfTool = (rule: Rule): boolean =>
    rule.kind === 'tool' &&
    [tool.name, tool.alias?.(input) ?? tool.name].some((name) => fits(name.toLowerCase(), rule.pattern.toLowerCase()));
  const catching = (rules: Rule[]): Rule | undefined =>
    rules.find((rule) => isOfTool(rule) || parts.some((part) => part.isCaughtBy(rule)));
  const mightCatch = (rules: Rule[]): Rule | undefined =>
    line?.hasUnknown ? rules.find(({ kind }) => kind === 'bash') : undefined;

  const denial = catching(policy.deny);
  if (denial) return verdict('deny', `deny ${denial.text}`, words.byRule(denial.text));
  const doubt = mightCatch(policy.deny);
  if (doubt) return verdict('deny', `deny ${doubt.text}`, words.unknown(doubt.text));
  if (policy.mode === 'full') return verdict('allow', 'mode full');

  const access = path && workspace.access(path);
  if (access === 'hidden') return verdict('deny', 'hidden', words.HIDDEN);
  const isConfined = tool.target === 'command' && workspace.sandbox !== undefined;
  const isFree = tier === 'read' || tool.target === 'run';
  if (policy.mode === 'read-only' && !isFree && tool.target !== 'command')
    return verdict('deny', 'mode read-only', words.READ_ONLY);

  const isGranted = parts.every(({ grant }) => policy.grants.has(grant));
  const question = catching(policy.ask) ?? mightCatch(policy.ask);
  if (question) return isGranted ? verdict('allow', 'always') : verdict('ask', `ask ${question.text}`);
  if (isFree) return verdict('allow', 'free');

  if (path && access !== 'rw') {
    const isGuarded = workspace.access(workspace.root) === 'rw' && !shown(workspace, path).startsWith('/');
    if (isGuarded) return verdict('deny', 'guarded', words.GUARDED);
    if (policy.mode === 'auto' && !catching(policy.allow.filter(({ kind }) => kind === 'write')))
      return verdict('deny', 'outside', words.outside(path));
  } else if (policy.mode === 'auto' || (policy.mode === 'read-only' && isConfined))
    return verdict('allow', isConfined ? 'sandbox' : `mode ${policy.mode}`);

  // A tool's bare name does not reach outside the workspace.
  const allowing = parts.map((part) =>
    policy.allow.find((rule) => (isOfTool(rule) && (!path || access === 'rw')) || part.isAllowedBy(rule)),
  );
  if (allowing.every(Boolean))
    return verdict('allow', `allow ${[...new Set(allowing.map((rule) => rule?.text))].join(', ')}`);
  if (policy.mode === 'read-only') return verdict('deny', 'mode read-only', words.NO_SANDBOX);
  if (policy.mode === 'auto') return verdict('deny', 'outside', words.outside(path ?? ''));
  return parts.every((part, index) => allowing[index] || policy.grants.has(part.grant))
    ? verdict('allow', 'always')
    : verdict('ask', 'mode ask');
}

/** The first path is the real one. A link cannot earn a path an allowance, nor save it from a denial. */
function pathPart(kind: 'read' | 'write', paths: string[], workspace: Workspace): Part {
  const isFor = (rule: Rule, path = ''): boolean => pathFits(workspace, path, rule.pattern);
  return {
    grant: `${kind} ${paths[0]}`,
    isAllowedBy: (rule) => rule.kind === kind && isFor(rule, paths[0]),
    isCaughtBy: (rule) => (rule.kind === kind || rule.kind === 'read') && paths.some((path) => isFor(rule, path)),
  };
}

async function commandParts(
  { commands, writes, hasUnknown }: CommandLine,
  whole: Part,
  workspace: Workspace,
): Promise<Part[]> {
  const ran = commands.map(
    (command): Part => ({
      grant: `bash ${JSON.stringify(command)}`,
      isAllowedBy: (rule) => rule.kind === 'bash' && commandFits(command, rule.pattern),
      isCaughtBy: (rule) =>
        rule.kind === 'bash' &&
        spellingsOf(command).some((each) => commandFits(atItsWorst(each, rule.pattern), rule.pattern)),
    }),
  );
  const targets = writes.map((name) => resolve(workspace.root, locate(workspace, name)));
  const written = await Promise.all(
    targets.map(async (path) => pathPart('write', [await realTarget(path).catch(() => path), path], workspace)),
  );
  const isComputed = hasUnknown || writes.some((name) => /[$`]/.test(name));
  return [...ran, ...written, ...(isComputed ? [whole] : [])];
}

/** A pattern names a command by its first words: `git log` is for `git log -3` too. */
function commandFits(command: string[], pattern: string): boolean {
  const start = pattern.replace(/[: ]\*$/, '').replace(/\s+/g, ' ');
  return fits(command.join(' '), start) || fits(command.join(' '), `${start} *`);
}

/** A denial also holds for `/usr/bin/git -C . push`, and behind `env` or `xargs`. */
const spellingsOf = (command: string[]): string[][] =>
  invocationsOf(command).flatMap(([program = '', ...rest]) => {
    const first = rest.findIndex((word, index) => !word.startsWith('-') && !/^-[Cc]$/.test(rest[index - 1] ?? ''));
    return [
      [program, ...rest],
      [basename(program), ...rest],
      [basename(program), ...rest.slice(Math.max(0, first))],
    ];
  });

/** A variable may turn out to be the very word that the pattern has there. */
const atItsWorst = (command: string[], pattern: string): string[] =>
  command.map((word, index) => (/[$`]/.test(word) && pattern.replace(/:\*$/, '').split(/\s+/)[index]) || word);
