// Secrets whose values Longrein has seen in its environment or in a file, and finding them again in other text.
import { findAssignedSecrets } from './assigned-secrets.ts';
import { findLogins } from './logins.ts';
import { isSecretVariable, secretKindOf } from './names.ts';
import { findPrivateKeys } from './private-keys.ts';
import { lineBefore, mergeSpans, type SecretSpan } from './span.ts';
import { findTokens } from './tokens.ts';
import { isDistinctive, isStockValue, looksRandom, standsForAnother } from './values.ts';

export interface KnownSecret {
  label: string;
  value: string;
  /** What stands before it on its line, such as `DB_PASSWORD=`. After that it is masked however plain it is. */
  lead?: string;
  /** Mask it only after its `lead`: the project uses the same text for something else. */
  isShared?: boolean;
  /** It is a plain word, but nothing else in the project is called so. Mask it wherever it stands as a word. */
  isUnusedWord?: boolean;
}

const MAX_LEAD_CHARS = 60;
const INDEXED_CHARS = 16;

/** The secrets of an env or configuration file. `more` are those that the file's own format shows. */
export function secretsInSettings(text: string, more: SecretSpan[] = []): KnownSecret[] {
  const found = [
    findAssignedSecrets(text, true),
    findLogins(text, true),
    findTokens(text),
    findPrivateKeys(text),
    more,
  ];
  return mergeSpans(found.flat()).map(({ start, end, label }) => ({
    label,
    value: text.slice(start, end),
    lead: lineBefore(text, start, MAX_LEAD_CHARS).trimStart(),
  }));
}

export function secretsInVariables(variables: Iterable<[string, string | undefined]>): KnownSecret[] {
  return [...variables].flatMap(([label, whole = '']) => {
    const kind = secretKindOf(label);
    const isSecret = kind === 'key' ? looksRandom(whole) : kind || (isSecretVariable(label) && looksRandom(whole));
    // A secret may also be a part of a value, as in a URL or a JSON document.
    const parts = /[:=]|^\S{20}/.test(whole) ? secretsInSettings(`${label}=${whole}`) : [];
    const isWhole = isSecret && !standsForAnother(whole) && !whole.includes('\n');
    return isWhole ? [{ label, value: whole, lead: `${label}=` }, ...parts] : parts;
  });
}

/** As a URL, a JSON string and a stream of bytes spell it, and in base64. */
function spellingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const spellings = [value, bytes.toString('latin1'), JSON.stringify(value).slice(1, -1)];
  try {
    spellings.push(encodeURIComponent(value), decodeURIComponent(value));
  } catch {} // A percent sign in it is no escape.
  if (value.length >= 8) spellings.push(bytes.toString('base64').replace(/=+$/, ''));
  return [...new Set(spellings)].filter((spelling) => spelling.length >= 6 && !spelling.includes('\n'));
}

interface Needle {
  text: string;
  label: string;
  /** How much of `text` is the lead. */
  skip: number;
  /** `word`: not within a longer word. `cued`: alone on its line, or after a word such as "password". */
  where: 'anywhere' | 'word' | 'cued';
  isWeak: boolean;
}

/** A word or number such as `marzipan`: too plain to be masked everywhere at once, yet no stock password. */
export const isPlainWord = ({ value, isShared }: KnownSecret): boolean =>
  !isShared && !isDistinctive(value) && value.length >= (isStockValue(value) ? 12 : 4);

function needlesOf(known: KnownSecret): Needle[] {
  const { label, value, lead, isShared, isUnusedWord } = known;
  const needles: Needle[] = [];
  if (!isShared && isDistinctive(value)) {
    const where = looksRandom(value) || value.length >= 15 ? 'anywhere' : 'word';
    for (const text of spellingsOf(value)) needles.push({ text, label, skip: 0, where, isWeak: false });
    if (where === 'anywhere') return needles;
  } else if (isPlainWord(known)) {
    needles.push({ text: value, label, skip: 0, where: isUnusedWord ? 'word' : 'cued', isWeak: true });
  }
  if (!lead) return needles;
  for (const encoding of ['utf8', 'latin1'] as const) {
    const [before = '', secret] = [lead, value].map((part) => Buffer.from(part).toString(encoding));
    needles.push({ text: before + secret, label, skip: before.length, where: 'word', isWeak: true });
  }
  return needles;
}

/** One pass over the text finds them all, however many they are. */
export function knownSecretFinder(secrets: KnownSecret[]): (text: string) => SecretSpan[] {
  const byStart = new Map<string, Needle[]>();
  for (const needle of secrets.flatMap(needlesOf)) {
    const start = needle.text.slice(0, INDEXED_CHARS);
    const alike = byStart.get(start) ?? [];
    if (!alike.some(({ text, where }) => text === needle.text && where === needle.where)) alike.push(needle);
    byStart.set(start, alike);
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
      const found = candidates.flatMap((needle) => spanOf(needle, text, index) ?? []);
      spans.push(...found);
      starts.lastIndex = Math.max(index + 1, ...found.map(({ start, end }) => (start === index ? end : 0)));
    }
    return spans;
  };
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

const isInWord = (text: string, index: number): boolean => /^\w\w$/.test(text.slice(Math.max(index - 1, 0), index + 1));

function spanOf(
  { text: needle, label, skip, where, isWeak }: Needle,
  text: string,
  index: number,
): SecretSpan | undefined {
  let length = 0;
  while (length < needle.length && needle[length] === text[index + length]) length++;
  const end = index + length;
  const span = { start: index + skip, end, label, isWeak };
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
