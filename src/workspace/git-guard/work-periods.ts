// Attributing a change by its time. A control file that changed while the run was not working is the user's.
import { lstatAt } from './byte-paths.ts';
import type { IsWrittenByRun } from './sweep.ts';

/** The clock that dates files lags behind the process's by up to this. */
const CLOCK_TICK_MS = 10;

/** `times` has the start and the end of each period in turn. The last period is still open if its end is missing. */
export function byTimeOfChange(times: readonly number[]): IsWrittenByRun {
  const isInPeriod = (time = 0): boolean =>
    times.some(
      (start, index) => index % 2 === 0 && start - CLOCK_TICK_MS <= time && time <= (times[index + 1] ?? Infinity) + 1,
    );
  return ({ ctimeMs }, { gitFolder }) => {
    if (isInPeriod(ctimeMs)) return true;
    // An older file may have been moved into place with its directory, which leaves its own time as it was.
    const isOlder = gitFolder !== undefined && ctimeMs < (times[0] ?? 0);
    return isOlder && isInPeriod(lstatAt(gitFolder)?.ctimeMs);
  };
}
