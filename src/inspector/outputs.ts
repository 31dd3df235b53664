// Reads the stored output of a call or a command, which may be far too large to hold at once, or still be growing.

import type { Outputs } from '../core/journal.ts';
import { cutHead, cutTail, toPlainText } from '../journal/output-text.ts';
import type { OutputPage } from '../views/overview.ts';

const MAX_PAGE_BYTES = 1e6;
const MAX_TAIL_BYTES = 32_000;

/** A call whose result was too long for its event has that stored beside the output of its command. */
const storedRef = (outputs: Outputs, ref: string): string => (outputs.size(`${ref}-result`) ? `${ref}-result` : ref);

export function readOutputPage(outputs: Outputs, shownRef: string, from = 0): OutputPage {
  const ref = storedRef(outputs, shownRef);
  const size = outputs.size(ref);
  const bytes = outputs.slice(ref, from, Math.max(from, Math.min(size, from + MAX_PAGE_BYTES)));
  const whole = from + bytes.length < size ? cutHead(bytes) : bytes;
  // Binary output may have no place to cut at.
  const page = whole.length ? whole : bytes;
  return { text: toPlainText(page), from, to: from + page.length, size };
}

export function readOutputTail(outputs: Outputs, ref: string): OutputPage {
  const size = outputs.size(ref);
  const bytes = outputs.slice(ref, Math.max(0, size - MAX_TAIL_BYTES), size);
  const tail = size > MAX_TAIL_BYTES ? cutTail(bytes) : bytes;
  return { text: toPlainText(tail), from: size - tail.length, to: size, size };
}
