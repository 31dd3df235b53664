// What the user has decided for good about a project. It is kept with Longrein's data, out of the project's reach.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';

const decisions = z.looseObject({
  folder: z.string(),
  grants: z.array(z.string()).default([]),
  trusted: z.string().optional(),
});
type Decisions = z.infer<typeof decisions>;

export interface Project {
  grants(): string[];
  grant(grants: string[]): void;
  /** `digest` stands for the settings that are trusted. */
  trusts(digest: string): boolean;
  trust(digest: string): void;
}

export function projectAt(home: string, folder: string): Project {
  const path = join(home, 'projects', `${createHash('sha1').update(folder).digest('hex')}.json`);

  function read(): Decisions {
    const { data } = decisions.safeParse(
      existsSync(path) ? parseJson(new TextDecoder().decode(readFileSync(path))) : { folder },
    );
    if (!data) throw new UsageError(`${path} is damaged. Delete it, and you will be asked again.`);
    return data;
  }

  function write(change: Partial<Decisions>): void {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, JSON.stringify({ ...read(), ...change }, null, 2), { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
  }

  return {
    grants: () => read().grants,
    grant: (grants) => write({ grants: [...new Set([...read().grants, ...grants])] }),
    trusts: (digest) => read().trusted === digest,
    trust: (digest) => write({ trusted: digest }),
  };
}
