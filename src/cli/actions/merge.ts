// `merge`: lands the finished branches of a queue or a run, or opens pull requests for them.

import { type BranchResult, formatBranchResults } from '../../drivers/merge/contract.ts';
import { openPullRequests } from '../../runs/merge/pull-requests.ts';
import { loadMergeSource, type MergeSource } from '../../runs/merge/source.ts';
import { startMerge } from '../../runs/merge/start.ts';
import { localRunner } from '../../runtime/local-runner.ts';
import { UsageError } from '../../util/errors.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppWithCluster } from '../open-app.ts';
import { print, printJson, printStderr } from '../output.ts';

export async function mergeCommand(name: string, flags: Flags): Promise<void> {
  const hasSettings = settingsFromFlags(flags).some(({ value }) => value !== undefined);
  if (flags.pr && (flags.fix || hasSettings))
    throw new UsageError('--pr merges and checks nothing here, so it takes neither --fix nor settings.');
  const app = await openAppWithCluster();
  const source = await loadMergeSource(app, name);

  if (!source.finished.length) {
    printStderr(`Run ${source.header.id} has no finished branch.`);
    finish(source, [], flags);
  } else if (flags.pr) {
    finish(source, await openPullRequests(app, source, (result) => printResults([result], flags)), flags);
  } else {
    await runInForeground(flags, app, (options) => startMerge(source, Boolean(flags.fix), options), localRunner);
  }
}

function printResults(results: BranchResult[], { json }: Flags): void {
  if (!json && results.length) print(formatBranchResults(results));
}

/** Ends a command that has needed no run. With --json it prints the line with which a merge's run ends. */
function finish({ header, target, unfinished }: MergeSource, results: BranchResult[], flags: Flags): void {
  const isDone = results.length ? results.every(({ status }) => status !== 'left') : !unfinished.length;
  printResults(unfinished, flags);
  const outcome = isDone ? 'done' : 'failed';
  if (flags.json)
    printJson({ type: 'merge/report', outcome, source: header.id, target, branches: [...results, ...unfinished] });
  process.exitCode = isDone ? 0 : 1;
}
