// Masking secrets: by their value where that is known, by their shape, and by where they stand.
import { findAssignedSecrets } from './assigned-secrets.ts';
import { findKubernetesSecrets } from './kubernetes.ts';
import { findLogins } from './logins.ts';
import { findPrivateKeys } from './private-keys.ts';
import { mergeSpans, type SecretSpan } from './span.ts';
import { findTokens } from './tokens.ts';

export const MASK = /\[masked secret: [\w ]+\]/;
export const MASKS = new RegExp(MASK, 'g');
const COLOR_CODES = /\p{Cc}\[[\d;]{0,20}[mK]/gu;

export interface Masker {
  /** For what comes from files, commands and servers. */
  all(text: string): string;
  /** For tasks, settings and other orders. A command that sets a throwaway password must still run as it was given. */
  evident(text: string): string;
  /** For what a model writes. A token that it makes up for a test is no secret, and must arrive as written. */
  known(text: string): string;
}

export interface WorkspaceSecrets {
  /** Where `Masker.all` would mask, in order. */
  find(text: string): SecretSpan[];
  /** Learn the secrets of the env and configuration files in `folder` that are new or changed, and of those at `paths`. */
  refresh(folder: string, paths?: string[]): Promise<void>;
}

/** In order. `findKnown` finds the secrets that are known by value. */
export function findSecrets(text: string, findKnown: (text: string) => SecretSpan[]): SecretSpan[] {
  if (text.length < 4) return [];
  if (text.includes('\x1b[')) return findBetweenColors(text, findKnown);
  const found = [
    findKnown(text),
    findPrivateKeys(text),
    findTokens(text),
    findLogins(text, false),
    findAssignedSecrets(text, false),
    findKubernetesSecrets(text),
  ];
  return mergeSpans(outsideMasks(text, found.flat()));
}

/** Masked text is masked again on its way to the journal, and must come out the same. */
function outsideMasks(text: string, spans: SecretSpan[]): SecretSpan[] {
  if (!spans.length || !text.includes('[masked secret: ')) return spans;
  const isMask = new Uint8Array(text.length);
  for (const { index, 0: mask } of text.matchAll(MASKS)) isMask.fill(1, index, index + mask.length);
  return spans.filter(({ start, end }) => !isMask[start] && !isMask[end - 1]);
}

/** `grep --color` and `jq` put color codes between a name and its value. */
function findBetweenColors(text: string, findKnown: (text: string) => SecretSpan[]): SecretSpan[] {
  const plain = text.replace(COLOR_CODES, '').replaceAll('\x1b', ' ');
  const codes = text.matchAll(COLOR_CODES);
  let code = codes.next().value;
  let skipped = 0;
  function inText(index: number): number {
    for (; code && code.index <= index + skipped; code = codes.next().value) skipped += code[0].length;
    return index + skipped;
  }
  return findSecrets(plain, findKnown).map((span) => ({
    ...span,
    start: inText(span.start),
    end: inText(span.end - 1) + 1,
  }));
}

/** The mask of each span. Different secrets under one label are numbered, so that an edit can tell them apart. */
export function masksFor(text: string, spans: SecretSpan[]): string[] {
  const numbers = new Map<string, Map<string, number>>();
  return spans.map(({ start, end, label: given }) => {
    const label = given.replace(/[^\w ]/g, '_');
    const value = text.slice(start, end);
    const values = numbers.get(label) ?? new Map<string, number>();
    const number = values.get(value) ?? values.size + 1;
    numbers.set(label, values.set(value, number));
    return `[masked secret: ${label}${number > 1 ? ` ${number}` : ''}]`;
  });
}

export function maskSpans(text: string, spans: SecretSpan[]): string {
  if (!spans.length) return text;
  const masks = masksFor(text, spans);
  const pieces = spans.map(({ start }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + masks[index]);
  return pieces.join('') + text.slice(spans.at(-1)?.end);
}

/** Every string within `value`. */
export function masked<T>(value: T, mask: (text: string) => string): T {
  if (typeof value === 'string') return mask(value) as T;
  if (Array.isArray(value)) return value.map((item) => masked(item, mask)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, masked(field, mask)])) as T;
}
