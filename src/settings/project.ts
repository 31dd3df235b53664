// What the user has decided for good about a project. It is kept with Longrein's data, out of the project's reach.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { madeTool, type ScriptTool } from '../features/script-tools/index.ts';
import { readText, writeWhole } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';

const decisions = z.looseObject({
  folder: z.string(),
  grants: z.array(z.string()).default([]),
  trusted: z.string().optional(),
  trustedServers: z.string().optional(),
  trustedRoles: z.string().optional(),
  tools: z.array(madeTool).default([]),
});
type Decisions = z.infer<typeof decisions>;

/** The folder's settings, its MCP servers, or its roles for helpers. */
type Trusted = 'trusted' | 'trustedServers' | 'trustedRoles';

export interface Project {
  grants(): string[];
  grant(grants: string[]): void;
  /** Trust is for `content` as it is, and for nothing that it becomes. */
  trusts(what: Trusted, content: unknown): boolean;
  trust(what: Trusted, content: unknown): void;
  /** The tools that a model made and the user kept. */
  tools(): ScriptTool[];
  keepTools(tools: ScriptTool[]): void;
}

const digestOf = (content: unknown): string => createHash('sha256').update(JSON.stringify(content)).digest('hex');

export function projectAt(home: string, folder: string): Project {
  const path = join(home, 'projects', `${createHash('sha1').update(folder).digest('hex')}.json`);

  function read(): Decisions {
    if (!existsSync(path)) return { folder, grants: [], tools: [] };
    const { data } = decisions.safeParse(parseJson(readText(path, Infinity)));
    if (!data) throw new UsageError(`${path} is damaged. Delete it, and you will be asked again.`);
    return data;
  }
  const write = (change: Partial<Decisions>): void =>
    writeWhole(path, JSON.stringify({ ...read(), ...change }, null, 2));

  return {
    grants: () => read().grants,
    grant: (grants) => write({ grants: [...new Set([...read().grants, ...grants])] }),
    trusts: (what, content) => read()[what] === digestOf(content),
    trust: (what, content) => write({ [what]: digestOf(content) }),
    tools: () => read().tools,
    keepTools: (tools) => write({ tools }),
  };
}
