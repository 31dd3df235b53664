// Collects the secret values in the environment and in settings files, and finds them again in other text.
import { findAssignedSecrets } from './assigned-secrets.ts';
import { findLogins } from './logins.ts';
import { classifySecretName, isSecretVariable } from './names.ts';
import { findPrivateKeys } from './private-keys.ts';
import { lineBefore, mergeSpans, type SecretSpan } from './span.ts';
import { findTokens } from './tokens.ts';
import { isDistinctive, isPlaceholder, isStockValue, looksRandom } from './values.ts';

export interface KnownSecret {
  label: string;
  value: string;
  /** The text before the value on its line, such as `DB_PASSWORD=`. After this text, even a plain value is masked. */
  lead?: string;
  /** The project uses the same text for something else, so the value is masked only after its `lead`. */
  isShared?: boolean;
  /** The value is a plain word that the project uses for nothing else, so it is masked wherever it is a whole word. */
  isUnusedWord?: boolean;
}

const MAX_LEAD_CHARS = 60;
/** Search strings are looked up by this many of their first characters. */
const INDEXED_CHARS = 16;

/** The secrets in an env or configuration file. `formatSpans` are those that only the file's format reveals. */
export function findSecretsInSettings(text: string, formatSpans: SecretSpan[] = []): KnownSecret[] {
  const found = [
    findAssignedSecrets(text, true),
    findLogins(text, true),
    findTokens(text),
    findPrivateKeys(text),
    formatSpans,
  ];
  return mergeSpans(found.flat()).map(({ start, end, label }) => ({
    label,
    value: text.slice(start, end),
    lead: lineBefore(text, start, MAX_LEAD_CHARS).trimStart(),
  }));
}

export function findSecretsInVariables(variables: Iterable<[string, string | undefined]>): KnownSecret[] {
  return [...variables].flatMap(([label, whole = '']) => {
    const kind = classifySecretName(label);
    const mayBeSecret = kind === 'key' || isSecretVariable(label);
    const isSecret = kind === 'password' || kind === 'token' || (mayBeSecret && looksRandom(whole));
    // A secret may also be a part of a value, as in a URL or a JSON document.
    const parts = /[:=]|^\S{20}/.test(whole) ? findSecretsInSettings(`${label}=${whole}`) : [];
    const isWhole = isSecret && !isPlaceholder(whole) && !whole.includes('\n');
    return isWhole ? [{ label, value: whole, lead: `${label}=` }, ...parts] : parts;
  });
}

/** The forms that the value takes in plain text, a byte stream, a JSON string, a URL and base64. */
function encodingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const spellings = [value, bytes.toString('latin1'), JSON.stringify(value).slice(1, -1)];
  try {
    spellings.push(encodeURIComponent(value), decodeURIComponent(value));
  } catch {} // The value has a percent sign that is not an escape.
  if (value.length >= 8) spellings.push(bytes.toString('base64').replace(/=+$/, ''));
  return [...new Set(spellings)].filter((spelling) => spelling.length >= 6 && !spelling.includes('\n'));
}

/** One string to search for, and the conditions under which a match is a secret. */
interface Needle {
  text: string;
  label: string;
  /** How many characters at the start of `text` are the lead, which is not masked. */
  leadLength: number;
  /** `word`: not within a longer word. `cued`: alone on its line, or after a word such as "password". */
  where: 'anywhere' | 'word' | 'cued';
  isWeak: boolean;
}

/**
 * Whether the value is a word or number such as `marzipan`: too plain to be masked everywhere, yet not a stock
 * password.
 */
export const isPlainWord = ({ value, isShared }: KnownSecret): boolean =>
  !isShared && !isDistinctive(value) && value.length >= (isStockValue(value) ? 12 : 4);

function createNeedles(known: KnownSecret): Needle[] {
  const { label, value, lead, isShared, isUnusedWord } = known;
  const needles: Needle[] = [];
  if (!isShared && isDistinctive(value)) {
    const where = looksRandom(value) || value.length >= 15 ? 'anywhere' : 'word';
    for (const text of encodingsOf(value)) needles.push({ text, label, leadLength: 0, where, isWeak: false });
    if (where === 'anywhere') return needles;
  } else if (isPlainWord(known)) {
    needles.push({ text: value, label, leadLength: 0, where: isUnusedWord ? 'word' : 'cued', isWeak: true });
  }
  if (!lead) return needles;
  for (const encoding of ['utf8', 'latin1'] as const) {
    const before = Buffer.from(lead).toString(encoding);
    const secret = Buffer.from(value).toString(encoding);
    needles.push({ text: before + secret, label, leadLength: before.length, where: 'word', isWeak: true });
  }
  return needles;
}

/** Returns a function that finds all the secrets in one pass over a text, however many there are. */
export function createKnownSecretFinder(secrets: KnownSecret[]): (text: string) => SecretSpan[] {
  const byStart = new Map<string, Needle[]>();
  for (const needle of secrets.flatMap(createNeedles)) {
    const start = needle.text.slice(0, INDEXED_CHARS);
    const sameStart = byStart.get(start) ?? [];
    if (!sameStart.some(({ text, where }) => text === needle.text && where === needle.where)) sameStart.push(needle);
    byStart.set(start, sameStart);
  }
  if (!byStart.size) return () => [];
  const lengths = [...new Set([...byStart.keys()].map(({ length }) => length))];
  const starts = new RegExp([...byStart.keys()].sort().map(escapeRegExp).join('|'), 'g');

  return (text) => {
    const spans: SecretSpan[] = [];
    starts.lastIndex = 0;
    for (let match = starts.exec(text); match; match = starts.exec(text)) {
      const { index } = match;
      const candidates = lengths.flatMap((length) => byStart.get(text.slice(index, index + length)) ?? []);
      const found = candidates.flatMap((needle) => matchNeedle(needle, text, index) ?? []);
      spans.push(...found);
      starts.lastIndex = Math.max(index + 1, ...found.map(({ start, end }) => (start === index ? end : 0)));
    }
    return spans;
  };
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

const isInWord = (text: string, index: number): boolean => /^\w\w$/.test(text.slice(Math.max(index - 1, 0), index + 1));

function matchNeedle(
  { text: needle, label, leadLength, where, isWeak }: Needle,
  text: string,
  index: number,
): SecretSpan | undefined {
  let length = 0;
  while (length < needle.length && needle[length] === text[index + length]) length++;
  const end = index + length;
  const span = { start: index + leadLength, end, label, isWeak };
  if (length < needle.length) {
    // A long line or a message was cut short in the middle of the secret.
    const isCut = where === 'anywhere' && !/[\w+/=-]/.test(text[end] ?? '') && looksRandom(needle.slice(0, length));
    return isCut ? span : undefined;
  }
  if (where === 'anywhere') return span;
  const before = lineBefore(text, index, 40);
  if (isInWord(text, end) || (isInWord(text, index) && !/\\[nrt]$|%[\dA-F]{2}$| -p$/.test(before))) return undefined;
  if (where === 'word') return span;
  const isAlone = !before && /^[\r\n]?$/.test(text[end] ?? '');
  const isCued = /(?:pass(?:word|wd|phrase)?|pwd?|secret|token)(?: is|["'\]]?\s*[:=])?\s*["']?$/i.test(before);
  return isAlone || (isCued && !/^[.([]\w/.test(text.slice(end, end + 2))) ? span : undefined;
}
