// Reads and appends to a file of JSON lines that several processes share.
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';

export function appendJsonLine(file: string, line: object): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The line break comes first, so that a half-written line (from a full disk) cannot corrupt the next one.
  appendFileSync(file, `\n${JSON.stringify(line)}`, { mode: 0o600 });
}

/** Lines that are not valid under `schema` are skipped. */
export function readJsonLines<Line>(file: string, schema: z.ZodType<Line>): Line[] {
  if (!statOf(file)) return [];
  const lines = readFileSync(file, 'utf8').split('\n');
  return lines.flatMap((text) => schema.safeParse(parseJson(text)).data ?? []);
}
