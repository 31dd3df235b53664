// What the model and the user are told about protected files.
import { formatList } from '../../../util/text.ts';

export const rule = (globs: string[]): string =>
  `These are protected, and any change to them is undone when you finish: ${formatList(globs, 20)}.`;

export const warning = (name: string): string =>
  `${name} is protected, so your change to it will be undone when you finish.`;

export const restored = (names: string[]): string =>
  `Your changes to ${formatList(names, 12)} were undone, since they are protected. Finish the work without them, and answer again with what is true now.`;

export const cannotRestore = (names: string[]): string =>
  `${formatList(names, 12)} are protected, and could not be restored to what they were at the start. Restore them, or resume with --unprotect.`;
