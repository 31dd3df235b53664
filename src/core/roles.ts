// The roles of subagents, and Claude Code's names for the tools, which role files and rules may use.

import type { Json, JsonObject } from '../util/json.ts';
import { oneLine } from '../util/text.ts';
import type { ChildOptions } from './children.ts';
import { matchesWildcard } from './rules.ts';
import type { Tool } from './tool.ts';

export const CLAUDE_TOOL_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    bash: 'Bash',
    read: 'Read',
    edit: 'Edit',
    write: 'Write',
    grep: 'Grep',
    find: 'Glob',
    fetch: 'WebFetch',
    web_search: 'WebSearch',
    skill: 'Skill',
    plan: 'TodoWrite',
    agent: 'Task',
  }),
);

export interface Role {
  name: string;
  description: string;
  prompt: string;
  /** Patterns for the names of the tools that it may use. All tools by default. */
  tools?: string[];
  /** A subagent in this role cannot change files, whatever its tools. */
  isReadOnly?: boolean;
  /** PROVIDER/NAME. */
  model?: string;
  /** The fields of the role's file that Longrein ignores. */
  unsupported: string[];
}

/** The extra member of a tool that starts subagents. */
export interface DelegatingTool {
  roleIn(input: JsonObject): Role | undefined;
}

/** Whether the call starts a subagent that may change files. */
export const startsWriter = (tool: Tool | (Tool & DelegatingTool), input: JsonObject): boolean =>
  'roleIn' in tool && !tool.roleIn(input)?.isReadOnly;

const LONGREIN_TOOL_NAMES = new Map([...CLAUDE_TOOL_NAMES].map(([ours, theirs]) => [theirs, ours]))
  .set('MultiEdit', 'edit')
  .set('LS', 'read')
  .set('Agent', 'agent');

/** Longrein's name for one of Claude Code's tools, in any letter case. Any other name is returned unchanged. */
export const toLongreinToolName = (name: string): string =>
  [...LONGREIN_TOOL_NAMES, ['NotebookEdit', 'edit'] as const].find(
    ([theirs]) => theirs.toLowerCase() === name.toLowerCase(),
  )?.[1] ?? name;

/** Reads the `tools` of a role's file: a list or one line, with Longrein's names or Claude Code's. */
export const parseToolNames = (tools: Json | undefined): string[] | undefined =>
  [tools ?? []]
    .flat()
    .join(',')
    .replace(/\([^)]*\)?/g, '')
    .match(/[^\s,]+/g)
    ?.map((each) => LONGREIN_TOOL_NAMES.get(each) ?? each);

/** Makes a role from the front matter and the text of its file. */
export function parseRole(name: string, { description, tools, model, ...rest }: JsonObject, prompt: string): Role {
  const names = parseToolNames(tools);
  const isOurs = typeof model === 'string' && model.includes('/');
  const unsupported = Object.keys(rest).filter((key) => !['name', 'color'].includes(key));
  return {
    name: oneLine(name, 100),
    description: oneLine(String(description ?? prompt), 1024),
    prompt,
    tools: names && [...new Set(names)],
    isReadOnly: names && !names.some((each) => ['edit', 'write', '*'].includes(each)),
    model: isOurs ? model : undefined,
    unsupported: model && !isOurs && model !== 'inherit' ? ['model', ...unsupported] : unsupported,
  };
}

/** Every role has these tools, since they touch nothing outside the run itself. */
const ALWAYS_ALLOWED = /^(?:tool_(?:search|call)|compact|recall|plan|blocked|job|missing|follow_up|team(?:_\w+)?)$/;

export const mayUse = (terms: ChildOptions | undefined, tool: string): boolean =>
  ALWAYS_ALLOWED.test(tool) ||
  (terms?.tools ?? []).every((list) => list.some((pattern) => matchesWildcard(tool, pattern)));
