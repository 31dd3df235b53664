// A role for a helper, and other harnesses' names for the tools.

import type { Json, JsonObject } from '../util/json.ts';
import { oneLine } from '../util/text.ts';
import type { ChildOptions } from './children.ts';
import { fits } from './rules.ts';
import type { Tool } from './tool.ts';

export const THEIR_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    bash: 'Bash',
    read: 'Read',
    edit: 'Edit',
    write: 'Write',
    grep: 'Grep',
    find: 'Glob',
    fetch: 'WebFetch',
    skill: 'Skill',
    plan: 'TodoWrite',
    agent: 'Task',
  }),
);

export interface Role {
  name: string;
  description: string;
  prompt: string;
  /** Patterns of names. All, by default. */
  tools?: string[];
  /** It cannot change files, whatever its tools. */
  isReadOnly?: boolean;
  /** PROVIDER/NAME. */
  model?: string;
  unsupported: string[];
}

/** What a tool that starts helpers has besides. */
export interface Delegating {
  roleIn(input: JsonObject): Role | undefined;
}

/** Whether the call starts a helper that may change files. */
export const startsWriter = (tool: Tool | (Tool & Delegating), input: JsonObject): boolean =>
  'roleIn' in tool && !tool.roleIn(input)?.isReadOnly;

const OURS = new Map([...THEIR_NAMES].map(([ours, theirs]) => [theirs, ours]))
  .set('MultiEdit', 'edit')
  .set('LS', 'read')
  .set('Agent', 'agent');

/** In any letter case. A name that is not one of theirs stays as it is. */
export const ourNameOf = (name: string): string =>
  [...OURS, ['NotebookEdit', 'edit'] as const].find(([theirs]) => theirs.toLowerCase() === name.toLowerCase())?.[1] ??
  name;

/** From a list or a line, in our names or theirs. */
export const toolNamesIn = (tools: Json | undefined): string[] | undefined =>
  [tools ?? []]
    .flat()
    .join(',')
    .replace(/\([^)]*\)?/g, '')
    .match(/[^\s,]+/g)
    ?.map((each) => OURS.get(each) ?? each);

/** From the front matter and text of an agent's file. */
export function roleFrom(name: string, { description, tools, model, ...rest }: JsonObject, prompt: string): Role {
  const names = toolNamesIn(tools);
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

/** They touch nothing but the run's own affairs. */
const ALWAYS = /^(?:tool_(?:search|call)|compact|recall|plan|blocked|job|missing|follow_up|team(?:_\w+)?)$/;

export const mayUse = (terms: ChildOptions | undefined, tool: string): boolean =>
  ALWAYS.test(tool) || (terms?.tools ?? []).every((list) => list.some((pattern) => fits(tool, pattern)));
