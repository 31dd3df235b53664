// A place in a text that holds a secret.

/** It lies within one line, so that a masked file keeps its line numbers. */
export interface SecretSpan {
  start: number;
  end: number;
  /** What the mask calls it. */
  label: string;
  /** Only its place says that it is a secret: the value may be as harmless as `ci-only`. */
  isWeak?: boolean;
}

/** In order, with those that overlap made one under the label of the first that was given. */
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

/** The part of its line that stands before `index`, up to `maxChars` of it. */
export function lineBefore(text: string, index: number, maxChars: number): string {
  const before = text.slice(Math.max(0, index - maxChars), index);
  return before.slice(before.lastIndexOf('\n') + 1);
}
