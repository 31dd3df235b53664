// Finds the secrets that a client logs in with: in a URL, an HTTP header, a command line or an SQL statement.
import type { SecretSpan } from './span.ts';
import { isPlaceholder, isStockValue, looksRandom } from './values.ts';

interface LoginPattern {
  label: string;
  /** A quick test. `pattern`, which is far slower, is tried only on text that matches this. */
  hint: RegExp;
  /** The last capture group that matches is the secret. */
  pattern: RegExp;
  accepts?(value: string): boolean;
}

const SHELL_WORD = String.raw`(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s'"\`;|&)\\-][^\s'"\`;|&)\\]{0,200}))`;
const ARGUMENTS = String.raw`\b(?:[^\n|;&]|(?<=\\\r?)\n){0,300}?[ \t]`;

const LOGIN_PATTERNS: LoginPattern[] = [
  {
    label: 'password',
    hint: /@/,
    // People leave @, / and # in a password unescaped, so it reaches to the last @ before the host.
    pattern:
      /:(?:\/\/|\\\/\\\/)[^\s:/"'`<>\\[]{0,100}:(?!\d{1,5}[/?#,])((?:[^\s"'`<>@\\]{1,400})(?:@[^\s"'`<>@/?,\\]{0,100}|@\w{0,40}\/[^\s"'`<>@/.,\\]{1,40}){0,3})@(?=[\w[$%{/(-])/dg,
    accepts: (value) => !value.includes('://'),
  },
  { label: 'password', hint: /%40/, pattern: /%3A%2F%2F[\w.-]{0,100}%3A([\w.%!~*-]{1,200}?)%40/dgi },
  { label: 'token', hint: /@/, pattern: /:\/\/([\w.~%-]{16,400})(?::(?:x-oauth-basic)?)?@/dg, accepts: looksRandom },
  { label: 'password', hint: /@(?:tcp|unix)\(/, pattern: /\b\w{1,60}:([^\s"'`:]{1,200})@(?:tcp|unix)\(/dg },
  { label: 'password', hint: /jdbc:oracle/, pattern: /jdbc:oracle:\w+:\w{1,60}\/([^\s"'@]{1,200})@/dg },
  {
    label: 'token',
    hint: /[?&]/,
    pattern: /[?&](?:key|sig|signature|code|jwt)=([\w%+/=.~-]{16,8000})/dg,
    accepts: looksRandom,
  },
  {
    label: 'authorization',
    hint: /authorization/i,
    pattern:
      /authorization\\?["']?\]?[ \t]{0,9}(?:[:=,]|=>)?[ \t]{0,9}\[?\\?["'`]?(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws)[ \t]([\w.~+/=:|-]{4,8000})(?![\w(]| [a-z]+ )/dgi,
    accepts: (value) => !/^[a-z]{1,11}\.?$/.test(value),
  },
  { label: 'authorization', hint: /Bearer /, pattern: /\bBearer ([\w.~+/=|-]{16,8000})/dg, accepts: looksRandom },
  {
    label: 'cookie',
    hint: /cookie/i,
    pattern:
      /\b(?:set-)?cookie["']?: ?["']?(?=[\w.-]{1,100}=)((?:(?!; ?(?:path|domain|expires|max-age|samesite|httponly|secure)\b)[^\r\n"'\\]){1,4000})/dgi,
    accepts: (value) => value.split(/[;=] ?/).some(looksRandom),
  },
  {
    label: 'password',
    hint: /curl/,
    pattern: new RegExp(
      String.raw`\bcurl${ARGUMENTS}(?:-[A-Za-z]{0,4}u|--user|--proxy-user)[ =]{0,9}["']?[^\s:"']{0,100}["']?:["']?([^\s"'\`]{1,200})`,
      'dg',
    ),
  },
  {
    label: 'password',
    hint: /mysql|mariadb/,
    pattern: new RegExp(
      String.raw`\b(?:mysql|mariadb)(?:dump|admin)?${ARGUMENTS}(?<!(?:docker|podman) [^\n]{0,300})-p(?!\d+:)${SHELL_WORD}`,
      'dg',
    ),
  },
  {
    label: 'password',
    hint: /sshpass|docker login|redis-cli/,
    pattern: new RegExp(
      String.raw`\b(?:sshpass -p|docker login${ARGUMENTS}-p|redis-cli${ARGUMENTS}-a) ?${SHELL_WORD}`,
      'dg',
    ),
  },
  {
    label: 'password',
    hint: /--[\w-]{0,30}(?:pass|token|secret|key)/,
    pattern: new RegExp(
      String.raw`[ \t]--[a-z-]{0,30}(?:password|requirepass|token|secret|api-key) ${SHELL_WORD}`,
      'dg',
    ),
    // In a help text, an ordinary word follows the flag.
    accepts: (value) => /\d/.test(value) && /[a-z]/.test(value),
  },
  {
    label: 'password',
    hint: /PASSWORD|IDENTIFIED/,
    pattern: /\b(?:PASSWORD|IDENTIFIED(?: WITH \w+)? BY) '([^'\s]{1,200})'/dg,
  },
  {
    label: 'password',
    hint: /login /,
    pattern: /\b(?:machine \S{1,200}|default)\s{1,20}login \S{1,200}\s{1,20}password ([^\s\\]{1,400})/dg,
  },
];

/** Whether the value is a made-up login such as `u:p` or `user:password`, also in the base64 of a Basic header. */
function isExample(value: string): boolean {
  const [, password] = /^[\w.@-]*:([ -~]*)$/.exec(Buffer.from(value.slice(0, 200), 'base64').toString('latin1')) ?? [];
  return [value, password ?? value].some((each) => each.length < 4 || isStockValue(each));
}

/** `isSettings` says that the text is a settings file, where even a stock password such as `postgres` counts. */
export function findLogins(text: string, isSettings: boolean): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { label, hint, pattern, accepts } of LOGIN_PATTERNS) {
    if (!hint.test(text)) continue;
    for (const match of text.matchAll(pattern)) {
      const [start = 0, end = 0] = match.indices?.findLast(Boolean) ?? [];
      const value = text.slice(start, end);
      if (isPlaceholder(value) || accepts?.(value) === false) continue;
      if (isSettings || !isExample(value)) spans.push({ start, end, label, isWeak: !looksRandom(value) });
    }
  }
  return spans;
}
