// What the model and the user are told when a run's files have moved between machines.
import { formatList } from '../../../../src/util/text.ts';

export const MOVED =
  'The run has moved to another machine, with its files as they were after the last call that finished. What an interrupted call did to them may be missing. Background jobs and /tmp did not come along.';

export const missing = (paths: string[]): string =>
  `These ignored or very large files did not come along to this machine: ${formatList(paths, 12)}. Make them again if you need them.`;

export const conflicts = (paths: string[]): string =>
  `Runs on different machines changed the same files. The other versions are kept as: ${formatList(paths, 12)}`;
