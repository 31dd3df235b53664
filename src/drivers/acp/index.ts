// The driver with which another vendor's agent does a run's work, over the Agent Client Protocol. A step is one turn of that agent.
import { defineDriver } from '../../core/driver.ts';
import { ACP_DRIVER, settings } from './contract.ts';
import { type AcpState, costReported, initial, reduce, sessionOpened, turnEnded } from './state.ts';

export const acp = defineDriver<AcpState, typeof settings>({
  name: ACP_DRIVER,
  features: ['limits', 'permissions', 'undo', 'check', 'messages', 'assignment'],
  messages: 'self',
  settings,
  events: [sessionOpened, turnEnded, costReported],
  initial,
  reduce,
  work: async (context, steps) => (await import('./work.ts')).work(context, steps),
  report: ({ session }) =>
    session && { label: 'Agent', text: session.title, value: { name: session.title, session: session.id } },
});
