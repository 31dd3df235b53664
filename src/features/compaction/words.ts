// What the model and the user are told about compaction.
import { grouped } from '../../core/text.ts';

export const stub = (ref: string, what: string): string => `[Folded: ${what}. recall ref ${ref}]`;
export const leftOut = (ref: string): string => `[The middle is left out for lack of room. recall ref ${ref} has it.]`;
export const foldedArgument = (start: string, ref: string): string => `${start}[folded; recall ref ${ref}]`;

export const FOLDED_ARGUMENT = /…\[folded; recall ref c\d+\]/;
export const COPIED_A_FOLD =
  'Not run: an argument has "…[folded; recall ref …]" in it. That mark stands for text that the harness has hidden from you. Write the whole text out.';

export const TOOL =
  'At a milestone, replace the steps so far by your summary: what is done, findings, decisions, next step. ' +
  'The task and the plan stay, and so do the latest results of the files or commands in keep.';

// These two also end the tool round, within which a provider may insist on reasoning that a compaction has voided.
export const FOLDED = 'Older results are now folded to a line. Go on.';
export const summarised = (through: number): string =>
  `Steps up to ${through} are now in <summary>. recall finds anything in them by words or by ref. Go on with the task.`;

export const usage = (tokens: number, window: number): string =>
  `The context holds ${grouped(tokens)} of ${grouped(window)} tokens, and is compacted at 80%. ` +
  'If you are at a milestone, call compact to choose what stays.';

export const SUMMARISER =
  "You write an agent's notes on its own work, so that it can go on after its memory is cleared.";

export function askForSummary({ first, words, isMerge }: { first: number; words: number; isMerge: boolean }): string {
  const scope = isMerge
    ? 'Cover the whole run: your notes replace the earlier ones in <summary>, so carry over all of those that still matters.'
    : `Cover the work from step ${first} on.${first > 1 ? ' The earlier notes in <summary> stay, so do not repeat them.' : ''}`;
  return `Stop for a moment, and call no tool. The older steps are about to be cleared; write the notes from which you will go on. ${scope} The task, the user's messages and the plan are kept, so leave those out. In at most ${words} words, with exact paths, names, commands and numbers, under these headings:
## Done
## Findings (also what was tried and failed)
## Sources (files with lines, URLs, and refs such as c12 where you know them)
## Decisions
## Open questions
## Next step`;
}

export const milestone = (first: number, last: number, text: string): string => `# Steps ${first} to ${last}\n${text}`;
export const DROPPED = '(Notes on some earlier steps are left out. recall finds them by words.)';

export function cannotFit(parts: [string, number][], window: number): string {
  const total = parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  const largest = parts
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3)
    .map(([name, tokens]) => `${name} ${grouped(tokens)}`);
  const advice =
    'Use a model or a --context-window with more room, or shorten these: put bulk in a file, and name the file.';
  return `What every request must hold takes about ${grouped(total)} tokens (${largest.join(', ')}), which leaves no room to work in a window of ${grouped(window)}. ${advice}`;
}

export const stillOverflows = (said: string): string =>
  `The request is too large for the model however it is compacted: ${said} Resume with a --model that has a larger window.`;
