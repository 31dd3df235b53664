// Runs a project's init.sh for a child run that needs its servers: at the start, and again after a check has ended
// them.

import { checkTimeoutMs, commandsEnded } from '../../checks/events.ts';
import { message } from '../../core/events.ts';
import { defineFeature } from '../../core/feature.ts';
import { describeEnd } from '../../core/workspace.ts';
import { activateProjectScript } from '../../workspace/process/project-environment.ts';

const MAX_OUTPUT_BYTES = 3000;
const RESTART_HINT =
  'A server that it started is running, with the code of now: restart it to try your changes. Each check starts its own.';

export const startApp = defineFeature<{ isRunning: boolean }>({
  name: 'start-app',
  initial: { isRunning: false },

  reduce(own, event) {
    if (event.type === 'run.resumed' || commandsEnded.is(event)) return { isRunning: false };
    return event.type === 'message' && event.from === 'start-app' ? { isRunning: true } : own;
  },

  async beforeModel({ own, run, host }) {
    const command = run.terms?.setup;
    if (!command || own.isRunning) return {};
    const prelude = activateProjectScript();
    const { ref, end } = await host.run(command, { timeoutMs: checkTimeoutMs(run), prelude, keepAlive: true });
    const lines = [
      `The harness has run ${command}: ${describeEnd(end)}.`,
      host.outputs.excerpt(ref, { limit: MAX_OUTPUT_BYTES }),
      run.terms?.isBuilding && RESTART_HINT,
    ];
    return { events: [message('start-app', lines.filter(Boolean).join('\n'))] };
  },
});
