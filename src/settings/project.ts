// Stores the user's lasting decisions about a project: approvals, trust and kept tools. The file is in the data directory,
// so that nothing in the project can change it.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type ScriptTool, scriptToolSchema } from '../features/script-tools/index.ts';
import { readText, writeFileAtomic } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';

const projectFile = z.looseObject({
  folder: z.string(),
  grants: z.array(z.string()).default([]),
  trusted: z.string().optional(),
  trustedServers: z.string().optional(),
  trustedRoles: z.string().optional(),
  trustedHooks: z.string().optional(),
  trustedLocalHooks: z.string().optional(),
  trustedImports: z.array(z.string()).optional(),
  tools: z.array(scriptToolSchema).default([]),
});
type ProjectFile = z.infer<typeof projectFile>;

/** What is trusted: the project's longrein.yaml (`trusted`), its MCP servers, its roles for subagents, or its hooks. */
type TrustKind = 'trusted' | 'trustedServers' | 'trustedRoles' | 'trustedHooks' | 'trustedLocalHooks';

export interface ProjectStore {
  /** The permission rules that the user has approved for every run in the project. */
  grants(): string[];
  grant(grants: string[]): void;
  revokeGrants(): void;
  /** Trust is stored as a digest of `content`, so any change to the content ends it. */
  trusts(kind: TrustKind, content: unknown): boolean;
  trust(kind: TrustKind, content: unknown): void;
  /** The files outside the project that its instructions may import. */
  trustedImports(): string[];
  trustImports(paths: string[]): void;
  /** The script tools that a model wrote and the user chose to keep. */
  tools(): ScriptTool[];
  keepTools(tools: ScriptTool[]): void;
}

const digestOf = (content: unknown): string => createHash('sha256').update(JSON.stringify(content)).digest('hex');

export function openProjectStore(home: string, folder: string): ProjectStore {
  const path = join(home, 'projects', `${createHash('sha1').update(folder).digest('hex')}.json`);

  function read(): ProjectFile {
    if (!existsSync(path)) return { folder, grants: [], tools: [] };
    const { data } = projectFile.safeParse(parseJson(readText(path, Infinity)));
    if (!data) throw new UsageError(`${path} is damaged. Delete it, and you will be asked again.`);
    return data;
  }
  const write = (change: Partial<ProjectFile>): void =>
    writeFileAtomic(path, JSON.stringify({ ...read(), ...change }, null, 2));

  return {
    grants: () => read().grants,
    grant: (grants) => write({ grants: [...new Set([...read().grants, ...grants])] }),
    revokeGrants: () => write({ grants: [] }),
    trusts: (kind, content) => read()[kind] === digestOf(content),
    trust: (kind, content) => write({ [kind]: digestOf(content) }),
    trustedImports: () => read().trustedImports ?? [],
    trustImports: (trustedImports) => write({ trustedImports }),
    tools: () => read().tools,
    keepTools: (tools) => write({ tools }),
  };
}
