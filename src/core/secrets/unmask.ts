// Putting a file's secrets back where a model wrote their masks, so that it can change the file without seeing them.
import { escapeRegExp } from './known-secrets.ts';
import { MASK, MASKS, masksFor } from './masker.ts';
import type { SecretSpan } from './span.ts';

const unknownMask = (mask: string): string =>
  `Not changed: ${mask} stands for a value that is hidden from you, and this file has no secret under that mask. ` +
  'Read the file and keep its masks as they are, or let a command copy the value from its own file or variable.';
const ambiguousMask = (mask: string): string =>
  `Not changed: ${mask} stands for several secrets in old_string. Edit around one of them at a time.`;
const AMBIGUOUS_PLACE =
  'Not changed: old_string occurs more than once, with different secrets. Quote more of the text around the one you mean.';

/** For each mask, the values that it stands for, in order. */
type Meanings = Map<string, string[]>;

function meaningsIn(text: string, spans: SecretSpan[]): Meanings {
  // A mask that the file itself has is plain text.
  const meanings: Meanings = new Map(Array.from(text.matchAll(MASKS), ([mask]) => [mask, [mask]]));
  const masks = masksFor(text, spans);
  for (const [index, { start, end }] of spans.entries()) meanings.set(masks[index] ?? '', [text.slice(start, end)]);
  return meanings;
}

function restore(written: string, meanings: Meanings): string {
  const used = new Map<string, number>();
  return written.replace(MASKS, (mask) => {
    const values = meanings.get(mask);
    if (!values) throw new Error(unknownMask(mask));
    if (new Set(values).size === 1) return values[0] ?? '';
    if (written.split(mask).length - 1 !== values.length) throw new Error(ambiguousMask(mask));
    const index = used.get(mask) ?? 0;
    used.set(mask, index + 1);
    return values[index] ?? '';
  });
}

/** `content` is to replace `text`, whose secrets are at `spans`. It throws at a mask that stands for none of them. */
export const unmaskContent = (content: string, text: string, spans: SecretSpan[]): string =>
  restore(content, meaningsIn(text, spans));

/**
 * An edit of `text` as it would be written by someone who sees the secrets. The masks of `from` are matched by their
 * place, since `grep` shows a part of the file and numbers them differently. Nothing, if `from` is not in the text.
 */
export function unmaskEdit(
  { from, to }: { from: string; to: string },
  text: string,
  spans: SecretSpan[],
): { from: string; to: string } | undefined {
  const meanings = meaningsIn(text, spans);
  const masks = from.match(MASKS) ?? [];
  if (!masks.length || text.includes(from)) return { from, to: restore(to, meanings) };

  const values = [...new Set(spans.map(({ start, end }) => text.slice(start, end)))].sort(
    (a, b) => b.length - a.length,
  );
  if (!values.length) return undefined;
  const anySecret = `(${values.map(escapeRegExp).join('|')})`;
  const starts = new Set(spans.map(({ start }) => start));
  const matches = [...text.matchAll(new RegExp(from.split(MASK).map(escapeRegExp).join(anySecret), 'dg'))].filter(
    ({ indices }) => indices?.slice(1).every((place) => place && starts.has(place[0])),
  );
  const isAlike = matches.every(([found]) => found === matches[0]?.[0]);
  if (!isAlike) throw new Error(AMBIGUOUS_PLACE);
  const [found, ...secrets] = matches[0] ?? [];
  if (found === undefined) return undefined;
  for (const mask of masks)
    meanings.set(
      mask,
      secrets.filter((_, index) => masks[index] === mask),
    );
  return { from: found, to: restore(to, meanings) };
}
