// The `team` feature: subagents, and the messages, waits and task board through which they work together.

import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { deny } from '../../core/feature.ts';
import type { Role } from '../../core/roles.ts';
import { UsageError } from '../../util/errors.ts';
import { didYouMean } from '../../util/fields.ts';
import { formatBoard } from './board.ts';
import { BUILTIN_ROLES, BUILTIN_TEAMS } from './built-in-roles.ts';
import type { UnreadMessages } from './coordinator.ts';
import * as prompts from './prompts.ts';
import { createStaleReadTracker } from './stale-reads.ts';
import type { TeamContext } from './state.ts';
import * as state from './state.ts';
import { createSubagentManager } from './subagents.ts';
import { createTeamTools, findRole } from './tools.ts';

interface InstalledRoles {
  roles: Role[];
  /** A team is defined in the same format as a role. Its prompt is the lead's instructions. */
  teams: Role[];
}

export const team = defineBuiltin<state.TeamState, typeof state.settings, InstalledRoles>({
  name: 'team',
  settings: state.settings,
  events: [
    state.teamChanged,
    state.delegationStarted,
    state.worktreeRebased,
    state.attemptChosen,
    state.delegationReported,
    state.delegationClosed,
    state.newsDelivered,
    state.tasksReminded,
    state.attemptsEnded,
  ],
  initial: state.initial,
  reduce: state.reduce,

  pinned: ({ brief, delegations }) => {
    const running = delegations
      .filter(({ isClosed }) => !isClosed)
      .flatMap(({ helpers }) => helpers.map(({ name }) => name));
    return [
      brief ?? '',
      running.length ? `Your helpers at work: ${running.join(', ')}. The tool team shows more.` : '',
    ];
  },

  report({ members, tasks }) {
    if (!members.length) return undefined;
    const done = tasks.filter(({ isDone }) => isDone).length;
    const text = members.map(({ name, outcome = 'at work' }) => `${name} (${outcome})`).join(', ');
    return {
      label: 'Team',
      text: tasks.length ? `${text}\n${done} of ${tasks.length} tasks done` : text,
      value: { members, tasks },
    };
  },

  open: openTeam,
});

function openTeam(installed: InstalledRoles): FeatureInstance<state.TeamState, typeof state.settings> {
  const roles = [
    ...installed.roles,
    ...BUILTIN_ROLES.filter(({ name }) => !installed.roles.some((role) => role.name === name)),
  ];
  const teams = [...installed.teams, ...BUILTIN_TEAMS];
  const manager = createSubagentManager((name) => roles.find((role) => role.name === name));
  const staleReads = createStaleReadTracker();
  const isInTeam = ({ own, run }: TeamContext): boolean => Boolean(run.terms?.member || own.delegations.length);
  const hasOwnWorktree = ({ run }: TeamContext): boolean => (run.terms?.member?.shared ?? run.folder) !== run.folder;

  /** The events that give the model its new messages, and the reports of background subagents that have ended. */
  async function collectNews(context: TeamContext): Promise<NewEvent[]> {
    const { own } = context;
    const reply = await manager.ask(context, 'mail', { op: 'mail', after: own.mailRead });
    const { messages, read } = reply as UnreadMessages;
    const finished = own.delegations.filter(
      ({ isBackground, report, isDelivered }) => isBackground && report && !isDelivered,
    );
    const texts = [
      ...messages.map(({ from, text }) => `From ${from}: ${text}`),
      ...finished.map(({ report }) => report?.text),
    ];
    if (!texts.length && read === own.mailRead) return [];
    const delivered = state.newsDelivered({ refs: finished.map(({ ref }) => ref), mail: read });
    return texts.length ? [message('team', texts.join('\n\n')), delivered] : [delivered];
  }

  /** Run the competing attempts of `--attempts` on the run's whole task, before its first step. */
  async function runAttempts(context: TeamContext): Promise<NewEvent[]> {
    const { run, settings } = context;
    const delegation = await manager.delegate(context, 'attempts', {
      task: run.task,
      name: 'attempt',
      attempts: settings.attempts,
    });
    if (typeof delegation === 'string') return [state.attemptsEnded(null), notice(delegation)];
    await manager.follow(context, delegation);
    return [state.attemptsEnded(null), message('team', prompts.attemptsFinished(delegation.report?.text ?? ''))];
  }

  /** Wait until one of the delegations closes, or a message arrives. */
  async function waitForProgress(context: TeamContext, open: state.Delegation[]): Promise<void> {
    const request = { op: 'wait', mailRead: context.own.mailRead, isEnding: true } as const;
    const controller = new AbortController();
    const waits: Promise<unknown>[] = open.map((delegation) => manager.follow(context, delegation));
    const isAnyWorking = open.some(({ report }) => !report);
    if (isAnyWorking) waits.push(manager.ask(context, 'end', request, controller.signal));
    await Promise.race(waits).finally(() => controller.abort());
  }

  return {
    prompt: 'To hand a large, separate part to a helper, tool_search "agent".',
    tools: createTeamTools(manager, roles),

    onStart(context) {
      const { own, settings } = context;
      const chosen = settings.team ? findRole(settings.team, teams) : undefined;
      const names = teams.map(({ name }) => name);
      if (settings.team && !chosen)
        throw new UsageError(`There is no team "${settings.team}". ${didYouMean(settings.team, names)}`);
      for (const delegation of own.delegations)
        if (delegation.isBackground && !delegation.isClosed) void manager.follow(context, delegation);
      const brief = chosen ? prompts.teamBrief(chosen.prompt) : undefined;
      return { events: brief && brief !== own.brief ? [message('team-brief', brief)] : [] };
    },

    async beforeModel(context) {
      if ((context.settings.attempts ?? 1) > 1 && !context.own.hasCompeted)
        return { events: await runAttempts(context) };
      if (!isInTeam(context)) return {};
      const events = await collectNews(context);
      const changed = staleReads.takeChanged(context);
      if (changed.length) events.push(message('team', prompts.staleFiles(changed, hasOwnWorktree(context))));
      return { events };
    },

    beforeTool(context, { tool }) {
      // Changes from before the first subagent starts were not made by another member, so they are discarded.
      if (tool.name === 'agent' && !isInTeam(context)) staleReads.takeChanged(context);
    },

    afterTool(context, { tool, readOnly, touched }) {
      const hasSeenContent = tool.target === 'path' && (tool.name === 'read' || !readOnly);
      if (hasSeenContent) for (const path of touched) staleReads.track(path, context);
      // The run's own changes are discarded. Those in a worktree reach the shared files only through team_task.
      const mayHaveChangedSharedFiles = hasOwnWorktree(context)
        ? tool.name === 'team_task'
        : !readOnly && isInTeam(context);
      if (mayHaveChangedSharedFiles) staleReads.takeChanged(context);
    },

    /** A run waits for its subagents before it ends, and is reminded once of each unfinished task. */
    async beforeEnd(context) {
      const { own, run } = context;
      while (run.answer !== undefined && isInTeam(context)) {
        const events = await collectNews(context);
        if (events.some(({ type }) => type === 'message')) return { events };
        await context.host.record(...events);
        const open = own.delegations.filter(({ isClosed }) => !isClosed);
        if (!open.length) break;
        await waitForProgress(context, open);
      }
      const unfinished = own.tasks.filter(({ id, isDone }) => !isDone && !own.reminded.includes(id));
      if (!unfinished.length || run.answer === undefined) return {};
      return {
        events: [state.tasksReminded(unfinished.map(({ id }) => id))],
        verdict: deny(prompts.tasksLeft(formatBoard(own.tasks))),
      };
    },
  };
}
