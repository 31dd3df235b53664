// A file of JSON lines that many processes add to.
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';

export function appendLine(file: string, line: object): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // A line begins with its break, so that half of one, from a full disk, cannot spoil the next.
  appendFileSync(file, `\n${JSON.stringify(line)}`, { mode: 0o600 });
}

export const readLines = <Line>(file: string, schema: z.ZodType<Line>): Line[] =>
  (statOf(file) ? readFileSync(file, 'utf8').split('\n') : []).flatMap(
    (text) => schema.safeParse(parseJson(text)).data ?? [],
  );
