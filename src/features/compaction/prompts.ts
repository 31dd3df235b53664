// What the model and the user are told about compaction.
import { formatList, formatNumber } from '../../util/text.ts';

export const maskedOutput = (ref: string, description: string): string => `[Folded: ${description}. recall ref ${ref}]`;
export const middleLeftOut = (ref: string): string =>
  `[The middle is left out for lack of room. recall ref ${ref} has it.]`;
export const maskedArgument = (start: string, ref: string): string => `${start}[folded; recall ref ${ref}]`;

export const MASKED_ARGUMENT_PATTERN = /…\[folded; recall ref c\d+\]/;
export const COPIED_A_MASK =
  'Not run: an argument has "…[folded; recall ref …]" in it. That mark stands for text that the harness has hidden from you. Write the whole text out.';

export const TOOL_DESCRIPTION =
  'At a milestone, replace the steps since the last summary by your own: what is done, findings, decisions, next step. ' +
  'The task and the plan stay, and so do the latest results of the files, commands or refs in keep.';

// One of these two messages follows a compaction. As a user message it also ends the round of tool calls, within which
// a provider may require the model's earlier reasoning, which the compaction has made invalid.
export const MASKED = 'Older results are now folded to a line. Go on.';
export const SUMMARISED =
  'The older steps are now in <summary>, where later notes outrank earlier ones; any steps shown after it are ones that it covers, and that you may still need. ' +
  'recall finds anything else by words or by ref. Go on with the task.';

/** Added to each milestone, since a model's summary may leave out files that are known to have changed. */
export const filesChanged = (paths: string[]): string =>
  paths.length ? `\nFiles changed: ${formatList(paths, 20)}` : '';
export const notKept = (names: string[]): string => `Not kept, since no call matches: ${names.join(', ')}`;

export const usage = (tokens: number, window: number): string =>
  `The context holds ${formatNumber(tokens)} of ${formatNumber(window)} tokens, and is compacted at 80%. ` +
  'If you are at a milestone, call compact to choose what stays.';

export const SUMMARISER_SYSTEM_PROMPT =
  "You write an agent's notes on its own work, so that it can go on after its memory is cleared.";

export function askForSummary(options: { firstStep: number; maxWords: number; isMerge: boolean }): string {
  const { firstStep, maxWords, isMerge } = options;
  let scope = 'Cover all the work so far.';
  if (isMerge)
    scope =
      'Cover the whole run: your notes replace the earlier ones in <summary>, so carry over all of those that still matters.';
  else if (firstStep > 1)
    scope = 'Cover all the work that the earlier notes in <summary> do not. Those stay, so do not repeat them.';
  return `Stop for a moment, and call no tool. The older steps are about to be cleared; write the notes from which you will go on. ${scope} The task, the user's messages and the plan are kept, so leave those out. In at most ${maxWords} words, with exact paths, names, commands and numbers, under these headings:
## Done
## Findings (also what was tried and failed)
## Sources (files with lines, URLs, and refs such as c12 where you know them)
## Decisions
## Open questions
## Next step`;
}

export const milestone = (first: number, last: number, text: string): string => `# Steps ${first} to ${last}\n${text}`;
export const MILESTONES_DROPPED = '(Notes on some earlier steps are left out. recall finds them by words.)';

export function cannotFit(parts: [string, number][], window: number, hasLongMessage: boolean): string {
  const total = parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  const largest = parts
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3)
    .map(([name, tokens]) => `${name} ${formatNumber(tokens)}`);
  const shorter = hasLongMessage
    ? 'resume as it is, and your long messages are replaced by their start and a ref'
    : 'shorten these: put bulk in a file, and name the file';
  const advice = `Use a model or a --context-window with more room, or ${shorter}.`;
  return `What every request must hold takes about ${formatNumber(total)} tokens (${largest.join(', ')}), which leaves no room to work in a window of ${formatNumber(window)}. ${advice}`;
}

export const stillOverflows = (providerMessage: string): string =>
  `The request is too large for the model however it is compacted: ${providerMessage} Resume with a --model that has a larger window.`;
