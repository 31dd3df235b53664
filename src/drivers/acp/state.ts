// The events and state of the ACP driver: the agent's session, and what the agent has not been told yet.
import * as z from 'zod';
import { checkFinished } from '../../checks/events.ts';
import { decided } from '../../core/approval.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext, type SettingsOf } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';
import { ACP_DRIVER, type settings } from './contract.ts';

/** `agent` is the setting's value, and `title` the agent's own name and version. */
const sessionSchema = z.object({ id: z.string(), agent: z.string(), title: z.string(), isLoaded: z.boolean() });

export const sessionOpened = defineEvent(
  'acp/session',
  sessionSchema,
  ({ title, isLoaded }) => `${title}: ${isLoaded ? 'its session is loaded again' : 'a new session'}.`,
);
export const turnEnded = defineEvent('acp/turn-ended', z.object({ stopReason: z.string() }));
/** What the session has cost so far by the agent's word, in US dollars. */
export const costReported = defineEvent('acp/cost', z.number());

export interface AcpState {
  session?: z.infer<typeof sessionSchema>;
  /** The session has shown that it has the task, by a call or by ending a turn. */
  isBriefed?: boolean;
  hasMadeCalls?: boolean;
  /** The messages that the agent may not have received. They count as received once it acts or ends its turn. */
  unsent: { from: string; text: string }[];
  sessionCost: number;
  /** The check failed when it last ran, so only work can make it pass. */
  isCheckFailing?: boolean;
  /** How many requests for approval the user has answered. */
  answerCount: number;
}

/** The driver's own settings, and those of others that it reads. */
export type AcpSettings = SettingsOf<typeof settings> & {
  stallTimeout: string;
  timeout?: string;
  maxTime: string;
  maxCost?: number;
  taskCost?: number;
  verify?: string;
  knownFailures?: boolean;
  permission?: string;
  ask?: string[];
  deny?: string[];
};

export type AcpContext = HookContext<AcpState, SettingsOf<typeof settings>>;

export const acpSettingsOf = ({ settings }: Pick<RunState, 'settings'>): AcpSettings => settings as AcpSettings;

export const initial: AcpState = { unsent: [], sessionCost: 0, answerCount: 0 };

export function reduce(own: AcpState, event: RunEvent, run: Readonly<RunState>): AcpState {
  if (run.driver !== ACP_DRIVER) return own;
  if (event.type === 'message') own.unsent.push({ from: event.from, text: event.text });
  if (event.type === 'tool.started' || turnEnded.is(event)) Object.assign(own, { unsent: [], isBriefed: true });
  if (checkFinished.is(event)) own.isCheckFailing = !event.data.passed;
  if (event.type === 'tool.started') own.hasMadeCalls = true;
  if (costReported.is(event)) own.sessionCost = event.data;
  if (decided.is(event) && event.data.by && event.data.rule !== 'review') own.answerCount++;
  if (sessionOpened.is(event)) {
    own.session = event.data;
    if (!event.data.isLoaded) Object.assign(own, { isBriefed: false, hasMadeCalls: false, sessionCost: 0 });
  }
  return own;
}
