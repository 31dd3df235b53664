// In a detached process: tells the command that started it whether the run got under way.
import type { RunEvent } from '../../core/events.ts';
import type { RunHeader } from '../../core/journal.ts';
import { isWork, type RunState } from '../../core/state.ts';
import type { StartupMessage } from '../../runs/detach.ts';

/** A check that cannot run fails at once. One that is still running by now is not waited for. */
const FIRST_CHECK_WAIT_MS = 10_000;

interface StartupReporter {
  onEvent(event: RunEvent, state: Readonly<RunState>): void;
  onLaunched(header: RunHeader, isLocal: boolean): void;
  onFinished(state: Readonly<RunState>): void;
}

export function createStartupReporter(): StartupReporter {
  let timer: NodeJS.Timeout | undefined;
  let id = '';
  let hasWorked = false;
  let isSettingUp = false;

  function send(message: StartupMessage): void {
    // The parent disconnects as soon as it has what it waits for, so a failure to send is ignored.
    if (process.connected) process.send?.(message, undefined, {}, () => {});
  }
  const sendUnderWay = (): void => send({ isUnderWay: true });

  /** The parent waits for the whole set-up command, which has a timeout of its own. */
  function reportStatus(): void {
    clearTimeout(timer);
    if (!id) return;
    if (hasWorked) sendUnderWay();
    else if (isSettingUp) send({ progress: `Run ${id} is being set up. Ctrl-C stops the waiting, and not the run.` });
    else timer = setTimeout(sendUnderWay, FIRST_CHECK_WAIT_MS).unref();
  }

  return {
    onEvent(event, state) {
      if (hasWorked) return;
      if (isWork(event, state)) hasWorked = true;
      else if (event.type === 'command.started' && event.by === 'setup' && event.label) isSettingUp = true;
      else if (event.type === 'setup/finished') isSettingUp = false;
      else return;
      reportStatus();
    },

    onLaunched(header, isLocal) {
      id = header.id;
      send({ id });
      // On a cluster, the run may have to wait for a worker.
      hasWorked ||= !isLocal;
      reportStatus();
    },

    onFinished({ ending }) {
      clearTimeout(timer);
      if (ending?.outcome === 'failed' && !hasWorked) send({ error: ending.reason });
      else sendUnderWay();
    },
  };
}
