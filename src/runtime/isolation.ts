// Isolating an eval's trial: what it gets in place of its parent's extensions and sandbox.

import type { Isolation } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import type { UserContext } from '../core/user-context.ts';
import { type Extensions, NO_EXTENSIONS } from '../extensions/installed.ts';
import type { InheritedSandbox } from './workspace/open-sandbox.ts';

/** A user's run would pause for these causes. A trial fails. */
const FAILING_CAUSES = ['task-steps', 'task-cost', 'broken-reply', 'approval'];

export const isolatedOutcome = (ending: RunOutcome): RunOutcome =>
  FAILING_CAUSES.includes(ending.cause) ? { outcome: 'failed', cause: ending.cause, reason: ending.reason } : ending;

export const isolatedExtensions = ({ home: downloads, env }: UserContext, { home }: Isolation): Extensions => ({
  ...NO_EXTENSIONS,
  place: { home, downloads, env },
});

export const isolatedSandbox = ({ hidden, mounts }: Isolation): InheritedSandbox => ({ shown: [], hidden, mounts });
