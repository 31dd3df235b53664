// The span of a text that holds a secret, and the small text helpers that the finders share.

/** A span lies within one line, so that a masked file keeps its line numbers. */
export interface SecretSpan {
  start: number;
  end: number;
  /** The name that the mask shows, such as `password`. */
  label: string;
  /** Only the context suggests a secret. The value itself may be as harmless as `ci-only`. */
  isWeak?: boolean;
}

/**
 * Sorts the spans and merges those that overlap. A merged span keeps the label of the one that starts first, or that
 * was given first if they start together.
 */
export function mergeSpans(spans: SecretSpan[]): SecretSpan[] {
  const merged: SecretSpan[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (!last || span.start >= last.end) merged.push({ ...span });
    else Object.assign(last, { end: Math.max(last.end, span.end), isWeak: last.isWeak && span.isWeak });
  }
  return merged;
}

/** Matches a sticky `pattern` at `index`. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** The text between the start of the line and `index`, cut to its last `maxChars` characters. */
export function lineBefore(text: string, index: number, maxChars: number): string {
  const before = text.slice(Math.max(0, index - maxChars), index);
  return before.slice(before.lastIndexOf('\n') + 1);
}
