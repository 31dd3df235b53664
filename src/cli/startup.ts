// In a detached process: tells the command that started it whether the run got under way.
import type { RunEvent } from '../core/events.ts';
import type { RunHeader } from '../core/journal.ts';
import { isWork, type RunState } from '../core/state.ts';
import type { DetachedNews } from '../runs/detach.ts';

/** A check that cannot run fails at once. One that is still running by now is not waited for. */
const FIRST_CHECK_WAIT_MS = 10_000;

interface StartupReport {
  hear(event: RunEvent, state: Readonly<RunState>): void;
  launched(header: RunHeader, isLocal: boolean): void;
  finished(state: Readonly<RunState>): void;
}

export function reportStartup(): StartupReport {
  let timer: NodeJS.Timeout | undefined;
  let [id, hasWorked, isSettingUp] = ['', false, false];

  // The other end leaves the channel once it has heard enough.
  const send = (news: DetachedNews): void => void (process.connected && process.send?.(news, undefined, {}, () => {}));
  const sayUnderWay = (): void => send({ isUnderWay: true });

  /** The set-up is waited for to its end, which its own timeout bounds. */
  function decide(): void {
    clearTimeout(timer);
    if (!id) return;
    if (hasWorked) sayUnderWay();
    else if (isSettingUp) send({ progress: `Run ${id} is being set up. Ctrl-C stops the waiting, and not the run.` });
    else timer = setTimeout(sayUnderWay, FIRST_CHECK_WAIT_MS).unref();
  }

  return {
    hear(event, state) {
      if (hasWorked) return;
      if (isWork(event, state)) hasWorked = true;
      else if (event.type === 'command.started' && event.by === 'setup' && event.label) isSettingUp = true;
      else if (event.type === 'setup/finished') isSettingUp = false;
      else return;
      decide();
    },

    launched(header, isLocal) {
      id = header.id;
      send({ id });
      // On a cluster, the run may have to wait for a worker.
      hasWorked ||= !isLocal;
      decide();
    },

    finished({ ending }) {
      clearTimeout(timer);
      if (ending?.outcome === 'failed' && !hasWorked) send({ complaint: ending.reason });
      else sayUnderWay();
    },
  };
}
