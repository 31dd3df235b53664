// The `agent` tool and the team tools. Each records its request before it acts and acts only once, so it can be called
// again after a crash.
import * as z from 'zod';
import type { DelegatingTool, Role } from '../../core/roles.ts';
import { defineTool, failed, type Tool, type ToolContext, type ToolResult } from '../../core/tool.ts';
import { didYouMean } from '../../util/fields.ts';
import { isObject, type JsonObject } from '../../util/json.ts';
import { formatList, normalizeKey, oneLine } from '../../util/text.ts';
import type { BoardRequest } from './board.ts';
import type { TeamContext, TeamState } from './state.ts';
import type { SubagentManager } from './subagents.ts';

/** In effect no timeout. The budget of the whole run is what limits a subagent. */
const TIMEOUT_SECONDS = 24 * 86_400;

const INPUTS = {
  agent: z.object({
    task: z.string().trim().min(1),
    role: z.string().optional(),
    name: z
      .string()
      .regex(/^[a-z][\w-]{0,31}$/i, 'use up to 32 letters, digits, _ and -')
      .optional(),
    background: z.boolean().optional(),
    attempts: z.int().min(1).max(4).optional(),
  }),
  status: z.object({}),
  send: z.object({ to: z.string(), text: z.string().trim().min(1).max(4000) }),
  wait: z.object({ for: z.union([z.string(), z.int()]).optional(), seconds: z.int().min(1).max(86_400).optional() }),
  task: z.object({
    action: z.enum(['add', 'claim', 'done', 'hand_over']),
    task: z.int().positive().optional(),
    title: z.string().trim().min(1).max(2000).optional(),
    after: z.array(z.int().positive()).optional(),
    to: z.string().optional(),
    note: z.string().max(1000).optional(),
  }),
  stop: z.object({ name: z.string() }),
};

const common = { deferred: true, readOnly: true, inTurn: true, timeout: TIMEOUT_SECONDS };
const asTeamContext = (context: ToolContext<TeamState>): TeamContext => context as unknown as TeamContext;
const isRefusal = (reply: unknown): boolean => /^(?:Refused|Not sent):/.test(String(reply));
const toToolResult = (reply: unknown): ToolResult | string =>
  isRefusal(reply) ? failed(String(reply)) : String(reply);

/** A plugin's role is called PLUGIN:NAME, and is also found by NAME alone. */
export const findRole = (name: string, roles: Role[]): Role | undefined =>
  roles.find((role) => normalizeKey(role.name) === normalizeKey(name)) ??
  roles.find((role) => normalizeKey(role.name).endsWith(`:${normalizeKey(name)}`));

export function createTeamTools(manager: SubagentManager, roles: Role[]): Tool[] {
  const names = roles.map(({ name }) => name);
  const roleList = formatList(
    roles.map(({ name, description }) => `${name} (${oneLine(description, 60)})`),
    14,
  );

  const agent = defineTool({
    ...common,
    inTurn: false,
    name: 'agent',
    description: `Delegate a task to a helper (a subagent) with a fresh context: it knows only what task says. Calls in one reply run side by side. A helper that writes has its own copy of the files, which is merged into yours when it is done. With background, you go on and are told when it ends. With attempts, several compete and the best is taken. See also team, team_send, team_task, team_wait, team_stop. Roles: ${roleList}.`,
    input: INPUTS.agent,
    example: { task: 'Find where dates are parsed, and list the files and functions.', role: 'explorer' },

    async run({ role: wanted, ...request }, context: ToolContext<TeamState>) {
      const role = wanted ? findRole(wanted, roles) : undefined;
      if (wanted && !role) return failed(`There is no such role. ${didYouMean(wanted, names)} Or leave it out.`);
      const delegation = await manager.delegate(asTeamContext(context), context.ref, { ...request, role });
      if (typeof delegation === 'string') return failed(delegation);
      const finished = manager.follow(asTeamContext(context), delegation);
      if (delegation.isBackground)
        return `Started: ${delegation.helpers.map(({ name }) => name).join(', ')}. You will be told the result; team_wait waits for it.`;
      await finished;
      return { text: delegation.report?.text ?? '', status: delegation.report?.isOk ? 'ok' : 'error' };
    },
  });

  const status = defineTool({
    ...common,
    name: 'team',
    description: "Show who in the team is doing what, and the team's task board.",
    input: INPUTS.status,
    example: {},
    run: async (_, context: ToolContext<TeamState>) =>
      String(await manager.ask(asTeamContext(context), context.ref, { op: 'status' })),
  });

  const sendMessage = defineTool({
    ...common,
    name: 'team_send',
    description: 'Send a message to a member of the team, to "lead", or to "all". It arrives at their next step.',
    input: INPUTS.send,
    example: { to: 'lead', text: 'The API returns pages of 50, so I am adding a cursor.' },
    run: async (input, context: ToolContext<TeamState>) =>
      toToolResult(await manager.ask(asTeamContext(context), context.ref, { op: 'send', ...input })),
  });

  const wait = defineTool({
    ...common,
    name: 'team_wait',
    description:
      'Wait for a member to end (for: its name), a task to be done (its number), or a task to claim ("work"). A message ends any wait; without for, so does the end of a helper of yours.',
    input: INPUTS.wait,
    example: { for: 'explorer' },
    async run({ for: target, seconds = 1800 }, context: ToolContext<TeamState>) {
      const request = { op: 'wait', for: target?.toString(), seconds, mailRead: context.own.mailRead } as const;
      return String(await manager.ask(asTeamContext(context), context.ref, request, context.signal));
    },
  });

  const task = defineTool({
    ...common,
    name: 'team_task',
    description:
      "Work with the team's task board. add {title, after?, to?}; claim {task?} takes the next that is ready; done {task, note?}; hand_over {task, to?, note?}. A helper's files are brought up to date at claim, and merged at done.",
    input: INPUTS.task,
    example: { action: 'add', title: 'Write the tests for the parser', after: [1] },

    async run(input, toolContext: ToolContext<TeamState>) {
      const context = asTeamContext(toolContext);
      const { ref } = toolContext;
      const shouldMerge = input.action === 'done' || input.action === 'hand_over';
      const merge = shouldMerge ? await manager.ask(context, ref, { op: 'sync', shouldMerge }) : undefined;
      const { how, text, to }: JsonObject = isObject(merge) ? merge : {};
      if (how === 'refused') return failed(`${text}\nThe task is still yours.`);

      // After a conflict the task goes to the parent, which has to merge the changes by hand.
      const request: BoardRequest =
        how === 'conflict' ? { ...input, action: 'hand_over', to: String(to), note: String(text) } : input;
      const reply = await manager.ask(context, ref, { op: 'task', ...request });
      const lines = [reply, text];
      if (input.action === 'claim' && !isRefusal(reply)) {
        const update = await manager.ask(context, ref, { op: 'sync', shouldMerge: false });
        if (isObject(update)) lines.push(update.text);
      }
      return toToolResult(lines.filter(Boolean).join('\n'));
    },
  });

  const stop = defineTool({
    ...common,
    name: 'team_stop',
    description: 'Stop a helper that you started in the background. Its changes are kept, and not merged.',
    input: INPUTS.stop,
    example: { name: 'explorer' },
    run: ({ name }) =>
      manager.stop(name) ? `${name} is stopping.` : failed('You have no helper of that name at work.'),
  });

  const delegating: Tool & DelegatingTool = {
    ...agent,
    roleIn: ({ role }) => (typeof role === 'string' ? findRole(role, roles) : undefined),
  };
  return [delegating, status, sendMessage, wait, task, stop];
}
