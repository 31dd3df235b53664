// Finds and masks the secrets in a text: by their known value, by their shape, and by their context.
import { findAssignedSecrets } from './assigned-secrets.ts';
import { findKubernetesSecrets } from './kubernetes.ts';
import { findLogins } from './logins.ts';
import { findPrivateKeys } from './private-keys.ts';
import { mergeSpans, type SecretSpan } from './span.ts';
import { findTokens } from './tokens.ts';

export const MASK_PATTERN = /\[masked secret: [\w ]+\]/;
export const MASK_PATTERN_GLOBAL = new RegExp(MASK_PATTERN, 'g');
const COLOR_CODES = /\p{Cc}\[[\d;]{0,20}[mK]/gu;

export interface Masker {
  /** Masks everything that may be a secret. For the content of files and the output of commands and servers. */
  all(text: string): string;
  /**
   * Masks only what is clearly a secret. For tasks, settings and other instructions, where a command that sets a
   * throwaway password must still run as it was given.
   */
  evident(text: string): string;
  /**
   * Masks only secrets whose value is known. For a model's output, where a token that it invents for a test must arrive
   * as written.
   */
  known(text: string): string;
}

export interface WorkspaceSecrets {
  /** The spans that `Masker.all` would mask, in order. */
  find(text: string): SecretSpan[];
  /** Learns the secrets in the new or changed env and configuration files of `folder`, and in the files at `paths`. */
  refresh(folder: string, paths?: string[]): Promise<void>;
}

/** Returns the spans in order, without overlaps. `findKnown` finds the secrets whose value is known. */
export function findSecrets(text: string, findKnown: (text: string) => SecretSpan[]): SecretSpan[] {
  if (text.length < 4) return [];
  if (text.includes('\x1b[')) return findSecretsInColoredText(text, findKnown);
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

/**
 * Drops the spans that start or end inside a mask. Masked text is masked again on its way to the journal, and must not
 * change.
 */
function outsideMasks(text: string, spans: SecretSpan[]): SecretSpan[] {
  if (!spans.length || !text.includes('[masked secret: ')) return spans;
  const isMask = new Uint8Array(text.length);
  for (const { index, 0: mask } of text.matchAll(MASK_PATTERN_GLOBAL)) isMask.fill(1, index, index + mask.length);
  return spans.filter(({ start, end }) => !isMask[start] && !isMask[end - 1]);
}

/** `grep --color` and `jq` put color codes between a name and its value. */
function findSecretsInColoredText(text: string, findKnown: (text: string) => SecretSpan[]): SecretSpan[] {
  const plain = text.replace(COLOR_CODES, '').replaceAll('\x1b', ' ');
  const codes = text.matchAll(COLOR_CODES);
  let code = codes.next().value;
  let skipped = 0;
  /** Maps an index in `plain` to the index in `text`. The calls must come in ascending order. */
  function toTextIndex(index: number): number {
    while (code && code.index <= index + skipped) {
      skipped += code[0].length;
      code = codes.next().value;
    }
    return index + skipped;
  }
  return findSecrets(plain, findKnown).map((span) => ({
    ...span,
    start: toTextIndex(span.start),
    end: toTextIndex(span.end - 1) + 1,
  }));
}

/** The mask of each span. Different secrets under one label are numbered, so that an edit can tell them apart. */
export function formatMasks(text: string, spans: SecretSpan[]): string[] {
  const numbers = new Map<string, Map<string, number>>();
  return spans.map(({ start, end, label: rawLabel }) => {
    const label = rawLabel.replace(/[^\w ]/g, '_');
    const value = text.slice(start, end);
    const values = numbers.get(label) ?? new Map<string, number>();
    const number = values.get(value) ?? values.size + 1;
    values.set(value, number);
    numbers.set(label, values);
    return `[masked secret: ${label}${number > 1 ? ` ${number}` : ''}]`;
  });
}

export function maskSpans(text: string, spans: SecretSpan[]): string {
  if (!spans.length) return text;
  const masks = formatMasks(text, spans);
  const pieces = spans.map(({ start }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + masks[index]);
  return pieces.join('') + text.slice(spans.at(-1)?.end);
}

/** Returns a copy of `value` in which every string, at any depth, has gone through `mask`. */
export function maskStrings<T>(value: T, mask: (text: string) => string): T {
  if (typeof value === 'string') return mask(value) as T;
  if (Array.isArray(value)) return value.map((item) => maskStrings(item, mask)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, maskStrings(field, mask)])) as T;
}
