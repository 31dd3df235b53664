// Finding things in a run's steps, in the same way on the inspector's server and in an exported page.
import type { StepNote } from './outline.ts';

const MAX_CHARS_BEFORE = 20;
const MAX_CHARS_AFTER = 120;

export interface SearchMatch {
  step: number;
  /** The text around the step's first match. */
  line: string;
}

/** The part of a line around the first match, in any letter case. */
export function findMatchingLine(text: string, query: string): string | undefined {
  const at = text.search(new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i'));
  if (at < 0) return undefined;
  const before = text.slice(Math.max(0, at - MAX_CHARS_BEFORE), at).split('\n');
  const after = text.slice(at, at + MAX_CHARS_AFTER).split('\n');
  const isCut = before.length === 1 && at > MAX_CHARS_BEFORE;
  return `${isCut ? '…' : ''}${before.at(-1)}${after[0]}`.trim();
}

/** Whether a note is about a graph's node. The label of each of its commands and runs begins with the node's id. */
export function isAbout(note: StepNote, node: string): boolean {
  const label = 'label' in note ? note.label : undefined;
  return label?.split(/[[,]/)[0] === node;
}
