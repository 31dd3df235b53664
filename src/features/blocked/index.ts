// Lets the model say that the task cannot be done, which is an outcome of its own and never a success.
import * as z from 'zod';
import { defineEvent, defineFeature, deny, stop } from '../../core/feature.ts';
import { defineTool } from '../../core/tool.ts';

const reasonSchema = z.object({ reason: z.string().trim().min(1) });
const blockedDeclared = defineEvent('blocked/declared', reasonSchema);

const blockedTool = defineTool({
  name: 'blocked',
  description:
    'End the run as blocked: give up on a task that cannot be done. Say what is in the way and what would help.',
  input: reasonSchema,
  example: { reason: 'The tests need a database password that is not in the environment.' },
  deferred: true,
  readOnly: true,
  timeout: 5,
  run: (input) => ({ text: 'The run ends as blocked.', events: [blockedDeclared(input)] }),
});

export const blocked = defineFeature<{ reason?: string }>({
  name: 'blocked',
  prompt: 'If the task cannot be done, do not pretend: tool_call {"name": "blocked", "arguments": {"reason": "…"}}.',
  tools: [blockedTool],
  events: [blockedDeclared],
  initial: {},
  reduce(own, event) {
    if (blockedDeclared.is(event)) return event.data;
    return event.type === 'run.ended' ? {} : own;
  },
  beforeTool: ({ own }) => (own.reason ? { verdict: deny('Not run: you had declared yourself blocked.') } : {}),
  beforeModel: ({ own }) => (own.reason ? { verdict: stop('blocked', `The model is blocked: ${own.reason}`) } : {}),
});
