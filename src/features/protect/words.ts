// What the model is told about protected files.
import { listed } from '../../core/text.ts';

export const rule = (what: string): string =>
  `Before the check runs, these are put back as they were at the start: ${what}. Put new tests in new files.`;

export const warning = (name: string): string =>
  `${name} is part of the check, so your change to it will be undone before the check runs. Mend the code instead, or put new tests in a new file.`;

export const putBack = (names: string[]): string =>
  `Your changes to ${listed(names, 12)} were undone before the check ran: they define it. If the check itself is wrong, say so.`;

export const cannotPutBack = (names: string[]): string =>
  `The check was not run: ${listed(names, 12)} define it, and could not be put back as they were at the start. Restore them, or resume with --unprotect.`;
