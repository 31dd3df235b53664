// Finds the body of a private key. The body ends at the first line that is not base64, so a header alone, as in source
// code, masks nothing.
import { matchAt, type SecretSpan } from './span.ts';
import { looksRandom } from './values.ts';

const HEADER = /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----|\bPrivate-Lines: \d+/g;
/** What grep, a numbered listing or a log puts before a line. */
const LINE_PREFIX = String.raw`(?:(?:[\w./-]{1,200}?[:-])?\d{1,9}[:-]|[\w./-]{1,200}:(?!\s)| {0,9}\d{1,9}\t|[\w.-]{1,60} +\| )?`;
const ARMOR_FIELD = String.raw`(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}`;
/** Line breaks, and the quotes, escapes and comment marks of a key that stands in source code, JSON or a diff. */
const GAP = new RegExp(
  String.raw`(?:\n${LINE_PREFIX}|\\{1,2}[nr]|${ARMOR_FIELD}|[ \t\r"'\`,.\\#*>]|[+/]{1,2}(?=[ \r\n"'-])|-(?!--)){0,200}`,
  'y',
);
const BASE64 = /[A-Za-z\d+/=]+/y;
const MIN_LINE_CHARS = 16;

export function findPrivateKeys(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const afterGap = (index: number): number => index + (matchAt(GAP, text, index)?.[0].length ?? 0);
  for (const header of text.matchAll(HEADER)) {
    let end = header.index + header[0].length;
    // After a quote comes either more of the key's string or the name of a variable, so lines are tested more strictly.
    const isInCode = /["'`]/.test(text.slice(end, afterGap(end)));
    for (let lines = 0; ; lines++) {
      const start = afterGap(end);
      const line = matchAt(BASE64, text, start)?.[0] ?? '';
      end = start + line.length;
      const isFull = line.length >= MIN_LINE_CHARS && !/[(_]/.test(text[end] ?? '');
      const isLast = lines > 0 && line && /^(?:-----END|=\w{4})/.test(text.slice(afterGap(end), afterGap(end) + 8));
      const isBody = isFull && (!isInCode || line.length >= 60 || looksRandom(line));
      if (!isBody && !isLast) break;
      // In a diff, the plus sign that marks an added line is not masked.
      const isAdded = line.startsWith('+') && text[header.index - 1] === '+';
      spans.push({ start: isAdded ? start + 1 : start, end, label: 'private key' });
    }
  }
  return spans;
}
