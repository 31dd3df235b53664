// Finds assignments to secret-like names, in the syntax of shells, configuration files and programming languages.
import { classifySecretName, NAME_HINTS, type SecretKind } from './names.ts';
import { lineBefore, matchAt } from './span.ts';

export interface SecretAssignment {
  name: string;
  kind: SecretKind;
  /** The text between the name and the value, without the value's opening quote. */
  operator: string;
  value: string;
  start: number;
  isQuoted: boolean;
  /** The line up to the name, cut to `MAX_CONTEXT_CHARS`. */
  before: string;
  /** The line after the value, cut to `MAX_CONTEXT_CHARS`. */
  after: string;
}

const MAX_NAME_CHARS = 80;
const MAX_CONTEXT_CHARS = 120;

const NAME_END = new RegExp(`(?:${NAME_HINTS})[\\w-]{0,${MAX_NAME_CHARS}}`, 'gi');
const SPACE = '[ \\t]{0,40}';
const QUOTE = `\\\\?["']`;
const OPERATOR = new RegExp(
  [
    // `{"name": "PASSWORD", "value": …`, `<add key="Password" value=…`, and the two lines of a container's variable.
    `(?:${QUOTE})?,?\\s{1,60}(?:\\d{1,9}\\t *)?"?value"?[:=]${SPACE}`,
    `","value":`,
    // `${PASSWORD:-…}`
    `:-(?=[^\\s}]{1,200}\\})`,
    // `password: str = …` and `var password string = …`
    `(?:: ?&?[A-Za-z]{3,9}| string) = (?=["'\`])`,
    `(?:${QUOTE})?\\]?${SPACE}(?:=>|:{1,3}=|[?.+]?=(?![=~])|:(?!:))${SPACE}(?:[|>][+-]?\\r?\\n(?: {0,9}\\d{1,9}\\t)? {1,40})?`,
    // `define('PASSWORD', '…')`
    `["'], ?(?=["'])`,
    // `<password>…</password>`
    `>\\s{0,60}(?:<!\\[CDATA\\[)?(?=[^<\\n]{1,400}?(?:\\]\\]>)?\\s{0,60}</)`,
    // `requirepass …` and `ENV PASSWORD …`
    `[ \\t]{1,40}`,
  ].join('|'),
  'y',
);
const QUOTED = /[bru]?(\\?["'`])((?:(?!\1)(?:\\.|[^\\\n])){0,8000})\1/y;
const TO_SPACE = /[^ \t\r\n]{1,400}/y;
const TO_LINE_END = /[^\r\n]{1,400}/y;
const REST_OF_TOKEN = /[\w.+/=%-]*/y;

/** `toLineEnd` is for settings files, where an unquoted value may contain spaces and any punctuation. */
export function* findAssignments(text: string, toLineEnd: boolean): Generator<SecretAssignment> {
  let skipUntil = 0;
  for (const match of text.matchAll(NAME_END)) {
    if (match.index < skipUntil) continue;
    const nameEnd = match.index + match[0].length;
    const operator = matchAt(OPERATOR, text, nameEnd)?.[0];
    if (!operator) continue;
    const nameStart = startOfName(text, match.index);
    const name = text.slice(nameStart, nameEnd);
    const kind = cachedKind(name);
    if (!kind) continue;
    const before = lineBefore(text, nameStart, MAX_CONTEXT_CHARS);
    // In `${PASSWORD:?message}` nothing is assigned.
    if (before.endsWith('${') && operator !== ':-' && operator !== ':=') continue;
    if (!isAssignment(operator, name, before, toLineEnd)) continue;

    const from = nameEnd + operator.length;
    const quoted = matchAt(QUOTED, text, from);
    const value = quoted ? (quoted[2] ?? '') : readUnquotedValue(text, from, { before, operator, toLineEnd });
    const end = from + (quoted?.[0] ?? value).length;
    const start = end - value.length - (quoted?.[1]?.length ?? 0);
    const after = /^[^\r\n]*/.exec(text.slice(end, end + MAX_CONTEXT_CHARS))?.[0] ?? '';
    // A long value is not searched again for each name in it.
    if (value.length >= 400) skipUntil = end;
    if (value) yield { name, kind, operator, value, start, isQuoted: Boolean(quoted), before, after };
  }
}

function startOfName(text: string, index: number): number {
  let start = index;
  while (start > index - MAX_NAME_CHARS && /[\w-]/.test(text[start - 1] ?? '')) start--;
  // The dashes of a flag or a diff, and the letter of an escaped line break, are not part of it.
  if (text[start - 1] === '\\' && /[nrt]/.test(text[start] ?? '')) start++;
  while (start < index && text[start] === '-') start++;
  return start;
}

const kindCache = new Map<string, SecretKind | undefined>();

/** Cached, since a log may repeat a few names a million times. */
function cachedKind(name: string): SecretKind | undefined {
  if (kindCache.size > 10_000) kindCache.clear();
  if (!kindCache.has(name)) kindCache.set(name, classifySecretName(name));
  return kindCache.get(name);
}

/** Whether the operator really assigns. A space, a comma or a `>` does so only in a few contexts. */
function isAssignment(operator: string, name: string, before: string, isSettings: boolean): boolean {
  if (/^[ \t]+$/.test(operator)) {
    if (/\bENV $/.test(before)) return true;
    return (isSettings || /^(?:requirepass|masterauth)$/.test(name)) && /^[\s\d]*$/.test(before);
  }
  if (/^["'], ?$/.test(operator)) return /(?:define|set\w*|put\w*|add)\( ?["']$/i.test(before);
  return !operator.startsWith('>') || /<(?:\w+:)?$/.test(before);
}

function readUnquotedValue(
  text: string,
  from: number,
  { before, operator, toLineEnd }: { before: string; operator: string; toLineEnd: boolean },
): string {
  const isInList = /[?&;]$/.test(before);
  const isElement = operator.startsWith('>');
  const isWholeLine = toLineEnd && /^[\s#;-]*(?:export |set )?[\w./:@-]*$/.test(before);
  const raw = matchAt(isWholeLine || isElement ? TO_LINE_END : TO_SPACE, text, from)?.[0] ?? '';
  const end = raw.search(endOfValue());
  if (end >= 0) return raw.slice(0, end).trimEnd();
  return raw.length < 400 ? raw.trimEnd() : raw + (matchAt(REST_OF_TOKEN, text, from + raw.length)?.[0] ?? '');

  function endOfValue(): RegExp {
    if (isElement) return /\]\]>|</;
    if (before.endsWith('${')) return /\}/;
    if (isWholeLine) return operator === '=' ? /[ \t]#|[ \t]+\w+=|; | && / : /(?:^|[ \t])#|,[ \t]*$/;
    if (isInList) return before.endsWith(';') ? /[;"'`]|\\[nr"]/ : /[&#"'`<>)]|\\[nr"]/;
    return /["'`](?!\w)|\\[nr"]|[,;)}\]]+$|[,;&](?=[\w ]{1,40}=)|,"|\0/;
  }
}
