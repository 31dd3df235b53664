// Restores a file's secrets where a model wrote their masks, so that the model can change the file without seeing them.
import { escapeRegExp } from './known-secrets.ts';
import { formatMasks, MASK_PATTERN, MASK_PATTERN_GLOBAL } from './masker.ts';
import type { SecretSpan } from './span.ts';

const unknownMask = (mask: string): string =>
  `Not changed: ${mask} stands for a value that is hidden from you, and this file has no secret under that mask. ` +
  'Read the file and keep its masks as they are, or let a command copy the value from its own file or variable.';
const ambiguousMask = (mask: string): string =>
  `Not changed: ${mask} stands for several secrets in old_string. Edit around one of them at a time.`;
const AMBIGUOUS_PLACE =
  'Not changed: old_string occurs more than once, with different secrets. Quote more of the text around the one you mean.';

/** For each mask, the values that it stands for, in order. */
type ValuesByMask = Map<string, string[]>;

function collectValuesByMask(text: string, spans: SecretSpan[]): ValuesByMask {
  // A mask that is already in the file is ordinary text, and stands for itself.
  const valuesByMask: ValuesByMask = new Map(
    Array.from(text.matchAll(MASK_PATTERN_GLOBAL), ([mask]) => [mask, [mask]]),
  );
  const masks = formatMasks(text, spans);
  for (const [index, { start, end }] of spans.entries()) valuesByMask.set(masks[index] ?? '', [text.slice(start, end)]);
  return valuesByMask;
}

function replaceMasks(written: string, valuesByMask: ValuesByMask): string {
  const used = new Map<string, number>();
  return written.replace(MASK_PATTERN_GLOBAL, (mask) => {
    const values = valuesByMask.get(mask);
    if (!values) throw new Error(unknownMask(mask));
    if (new Set(values).size === 1) return values[0] ?? '';
    if (written.split(mask).length - 1 !== values.length) throw new Error(ambiguousMask(mask));
    const index = used.get(mask) ?? 0;
    used.set(mask, index + 1);
    return values[index] ?? '';
  });
}

/**
 * Unmasks `content`, which will replace `text`, whose secrets are at `spans`. Throws if a mask stands for none of them.
 */
export const unmaskContent = (content: string, text: string, spans: SecretSpan[]): string =>
  replaceMasks(content, collectValuesByMask(text, spans));

/**
 * Rewrites an edit of `text` as someone who sees the secrets would write it. The masks in `from` are matched by
 * position, not by name, since `grep` shows only a part of the file and numbers them differently. Returns undefined if
 * `from` is not in the text.
 */
export function unmaskEdit(
  { from, to }: { from: string; to: string },
  text: string,
  spans: SecretSpan[],
): { from: string; to: string } | undefined {
  const valuesByMask = collectValuesByMask(text, spans);
  const masks = from.match(MASK_PATTERN_GLOBAL) ?? [];
  if (!masks.length || text.includes(from)) return { from, to: replaceMasks(to, valuesByMask) };

  const values = [...new Set(spans.map(({ start, end }) => text.slice(start, end)))].sort(
    (a, b) => b.length - a.length,
  );
  if (!values.length) return undefined;
  const anySecret = `(${values.map(escapeRegExp).join('|')})`;
  const starts = new Set(spans.map(({ start }) => start));
  const pattern = new RegExp(from.split(MASK_PATTERN).map(escapeRegExp).join(anySecret), 'dg');
  // A mask stands only for text that was masked, not for the same characters elsewhere in the file.
  const matches = [...text.matchAll(pattern)].filter(({ indices }) =>
    indices?.slice(1).every((range) => range && starts.has(range[0])),
  );
  const areAllEqual = matches.every(([found]) => found === matches[0]?.[0]);
  if (!areAllEqual) throw new Error(AMBIGUOUS_PLACE);
  const [found, ...secrets] = matches[0] ?? [];
  if (found === undefined) return undefined;
  for (const mask of masks)
    valuesByMask.set(
      mask,
      secrets.filter((_, index) => masks[index] === mask),
    );
  return { from: found, to: replaceMasks(to, valuesByMask) };
}
