// The default driver: the model loop. It picks each action from the run's state alone, so a fresh run and a resumed one
// take the same path.
import { defineDriver } from '../../core/driver.ts';
import { AGENT_DRIVER, openCalls } from '../../core/state.ts';

export const agent = defineDriver({
  name: AGENT_DRIVER,
  features: 'all',
  messages: 'self',

  async work({ run }, steps) {
    for (;;) {
      const calls = openCalls(run);
      if (calls.length) await steps.callTools(calls);
      else if (run.answer === undefined) await steps.askModel();
      else return undefined;
      await steps.checkpoint();
    }
  },
});
