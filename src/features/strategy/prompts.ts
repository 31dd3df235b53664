// The text that the model receives about its strategy.

export const RULES: Record<string, string> = {
  conservative:
    'Work in small steps. A reply may make one change or run one command; a second is not run. See that each step worked before the next.',
  aggressive: 'Be quick: make all the calls that you can foresee in one reply, and test once at the end.',
};

export const ONE_AT_A_TIME = 'Not run: one change or command in a reply. Look at the result of the first, then go on.';

export const checkResult = (failure: string | undefined, output: string): string =>
  failure ? `After that change the check fails (${failure}):\n${output}`.trim() : 'After that change the check passes.';

export const READ_FIRST =
  'Explore first, with read, grep and find. You cannot change files or run commands yet. When you understand the task, reply with no call: sum up how the files work, what must change, and where. The work begins after that.';

export const DENIED_WHILE_EXPLORING =
  'Not run: read first, then reply with your summary and no call. After that you may do this.';

export const NOTHING_READ = 'You have read nothing yet. Open the files that the task is about, then sum them up.';

export const START_WORK = 'Your summary is kept. Now do the task: you may change files and run commands.';

export const pinnedSummary = (summary: string): string => `What you found before you began:\n${summary}`;
