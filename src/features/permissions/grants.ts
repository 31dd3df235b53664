// What the answer "always" stores for the project, and how it is described to the user beforehand.
import * as z from 'zod';
import { parseJson } from '../../util/json.ts';
import { formatList, oneLine } from '../../util/text.ts';

export interface PermissionGrant {
  /** What is stored. Stored keys never change their meaning: `bash [WORDS]` is that very command, and no longer one. */
  key: string;
  /** Completes "always allow …". */
  covers: string;
}

/**
 * The beginnings of commands that build, test or record the project's work, whose further arguments choose what to work
 * on. Any other command is remembered word for word, since its arguments decide what it destroys, sends or runs.
 */
const PREFIXES = [
  /^(?:npm|pnpm|yarn|bun) (?:run \w[\w:.-]*|test)/,
  /^(?:pnpm|yarn) (?:build|lint|typecheck)/,
  /^(?:npx |pnpm (?:exec )?|yarn |bunx )?(?:vitest|jest|mocha|tsc|eslint|prettier|biome|playwright test)/,
  /^(?:(?:uv|poetry|pdm) run )?(?:python[\d.]* -m )?(?:pytest|unittest|mypy|pyright|ruff|black|flake8)/,
  /^git (?:add|commit)/,
  /^cargo (?:build|check|test|clippy|fmt|doc)/,
  /^go (?:build|test|vet|fmt)/,
  /^(?:dotnet|swift) (?:build|test)/,
  /^(?:node --test|deno (?:test|check|lint|fmt)|mix (?:test|compile|format)|(?:bundle exec )?(?:rspec|rubocop))/,
];

const showCommand = (words: string[]): string =>
  `\`${words.map((word) => (/^[^\s'"]+$/.test(word) ? word : JSON.stringify(word))).join(' ')}\``;

export const exactGrant = (command: string[]): PermissionGrant => ({
  key: `bash ${JSON.stringify(command)}`,
  covers: `exactly ${showCommand(command)}`,
});

/** Undefined if the command has no beginning that is safe to remember. */
export function prefixGrant(command: string[]): PermissionGrant | undefined {
  const text = command.join(' ');
  const prefix = PREFIXES.flatMap((pattern) => pattern.exec(text)?.[0].split(' ') ?? []);
  if (!prefix.length || prefix.some((word, index) => word !== command[index])) return undefined;
  return { key: `bash-prefix ${JSON.stringify(prefix)}`, covers: `commands that start with ${showCommand(prefix)}` };
}

/** Undefined if "always" would store nothing. */
export function describeGrants(grants: PermissionGrant[]): string | undefined {
  const all = [...new Set(grants.map(({ covers }) => oneLine(covers, 200)))];
  return all.length ? formatList(all, 10) : undefined;
}

/** A stored key, for a list that the user reads. */
export function formatGrant(key: string): string {
  const [, kind, words] = /^(bash|bash-prefix) (\[.*\])$/s.exec(key) ?? [];
  const command = z.array(z.string()).safeParse(parseJson(words ?? '')).data;
  return command ? `${showCommand(command)}${kind === 'bash' ? '' : ' with any arguments'}` : key;
}
