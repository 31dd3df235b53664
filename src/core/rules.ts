// Rules as users write them: `bash(git push*)`, `write(docs/**)`, `read(.env)`, `host(*.example.com)`, or a tool's name.
// Claude Code's spellings, such as `Edit(//etc/**)` and `WebFetch(domain:example.com)`, are read as the same rules.
import * as z from 'zod';

export interface PermissionRule {
  text: string;
  kind: 'tool' | 'bash' | 'read' | 'write' | 'host';
  pattern: string;
  /** `tool-read(…)` and `tool-write(…)` hold for the file tools, and leave commands and the sandbox alone. */
  sparesCommands?: true;
}

const KINDS = new Map<string, PermissionRule['kind']>([
  ['bash', 'bash'],
  ...['read', 'tool-read', 'grep', 'find', 'glob', 'ls'].map((name) => [name, 'read'] as const),
  ...['write', 'tool-write', 'edit', 'multiedit', 'notebookedit'].map((name) => [name, 'write'] as const),
  ...['host', 'fetch', 'webfetch'].map((name) => [name, 'host'] as const),
]);
const NAMES = [...KINDS.keys()].join('|');
const FORM = new RegExp(`^(?:([\\w*-]+)|(${NAMES})\\s*\\((.+)\\))$`, 'is');
const EXPECTED = "expected a tool's name, or bash(…), read(…), write(…) or host(…)";

/** A rule for `allow`. It refuses `Grep(…)` and `WebFetch(…)`, which would allow every read of those files, or any command to reach that host. */
export const allowRule = z
  .string()
  .trim()
  .regex(/^(?:[\w*-]+|(?:bash|read|write|edit|host)\(.+\))$/is, EXPECTED);

/** A rule for `deny` or `ask`. Whether a tool of that name exists is checked once the run's tools are known. */
export const restrictingRule = z
  .string()
  .trim()
  .superRefine((text, context) => {
    const message = FORM.test(text) ? findRuleFault(parseRule(text)) : EXPECTED;
    if (message) context.addIssue({ code: 'custom', message });
  });

export const parseRules = (texts: readonly string[] = []): PermissionRule[] => texts.map(parseRule);

function parseRule(text: string): PermissionRule {
  const [, tool = '', name = '', inner = tool] = FORM.exec(text) ?? [];
  const kind = KINDS.get(name.toLowerCase()) ?? 'tool';
  const written = inner.trim().replace(/^(["'])([^"']*)\1$/s, '$2');
  const pattern = kind === 'host' ? hostIn(written) : kind === 'read' || kind === 'write' ? pathIn(written) : written;
  return { text, kind, pattern, ...(/^tool-/i.test(name) && { sparesCommands: true }) };
}

/** The same rule for another pattern. */
export const withPattern = ({ kind, sparesCommands }: PermissionRule, pattern: string): string =>
  `${sparesCommands ? 'tool-' : ''}${kind}(${pattern})`;

const pathIn = (written: string): string =>
  written.replace(/^\$(?:HOME|\{HOME\})(?=\/|$)/, '~').replace(/\/{2,}/g, '/');

const hostIn = (written: string): string =>
  written
    .toLowerCase()
    .replace(/^domain:\s*|^[a-z*][a-z\d+]*:\/\//, '')
    .replace(/(?::\*)?(?:\/\**)?$/, '')
    .replace(/\.(?=$|:\d+$)/, '')
    .replace(/^\./, '*.');

const ONE_EACH = 'write one rule for each';

/** Why the rule would match nothing, or less than it seems to. */
function findRuleFault({ kind, pattern }: PermissionRule): string | undefined {
  if (!pattern) return 'it names nothing';
  if (new RegExp(`\\)[\\s,;]*(?:${NAMES})\\(`, 'i').test(pattern)) return `these are several rules: ${ONE_EACH}`;
  const [, field] = /^(command|path|file_path|url|pattern):/i.exec(pattern) ?? [];
  if (field && kind !== 'tool') return `leave "${field}:" out`;
  const unquoted = pattern.replace(/"[^"]*"|'[^']*'/g, '');
  const faults: Record<PermissionRule['kind'], [boolean, string][]> = {
    tool: [],
    bash: [
      [
        /[|;&<>()`\n]/.test(unquoted),
        'a rule matches one command, without pipes, lists or redirections. Name one of its commands, or the file with write(…)',
      ],
      [
        /^[\^!]|\$$|\\[sdwb]|\[[^\]]*\]|\.\+/.test(unquoted),
        'the only wildcard is *, and a regular expression is not understood',
      ],
      [/\{.*,.*\}|,\s/.test(unquoted), `it cannot list alternatives: ${ONE_EACH}`],
    ],
    read: pathFaults(pattern),
    write: pathFaults(pattern),
    host: [
      [pattern.includes('/'), 'a rule is for a whole host, with no path and no address range; * stands for any text'],
      [
        !/^(?:[\p{L}\d_*.-]+|\[[\da-f:.]+\])(?::\d+)?$/u.test(pattern),
        'expected one HOST or HOST:PORT, with an IPv6 address in brackets',
      ],
    ],
  };
  return faults[kind].find(([holds]) => holds)?.[1];
}

const pathFaults = (pattern: string): [boolean, string][] => [
  [/^!(?!\()/.test(pattern), 'a rule cannot make an exception with !'],
  [/\\[\w.]|\\\*\*/.test(pattern), 'separate folders with /, and write a glob, not a regular expression'],
  [/^\^|\$$/.test(pattern), 'write a glob, not a regular expression'],
  [/^(?:\$\{?[A-Z_]{2,}|~[\w-]+\/)/.test(pattern), 'only ~ and $HOME are expanded: write the path out'],
  [
    /[,|]|\s\*/.test(pattern.replace(/\{[^}]*\}|\([^)]*\)/g, '')),
    `it lists several paths: ${ONE_EACH}, or ? for a comma or a space in a name`,
  ],
  [/:\*$/.test(pattern), 'leave ":*" out'],
];

/** `*` stands for any text. No regular expression, so that no pattern can take long. */
export function matchesWildcard(text: string, pattern: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of middle) at = at < 0 || !text.includes(piece, at) ? -1 : text.indexOf(piece, at) + piece.length;
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}
