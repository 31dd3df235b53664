// Helpers, and what makes a team of them: messages, waiting and a board of tasks.

import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { deny } from '../../core/feature.ts';
import type { Role } from '../../core/roles.ts';
import { UsageError } from '../../util/errors.ts';
import { didYouMean } from '../../util/fields.ts';
import { boardOf } from './board.ts';
import { ROLES, TEAMS } from './built-in-roles.ts';
import type { Mail } from './coordinator.ts';
import * as prompts from './prompts.ts';
import { createSights } from './stale-reads.ts';
import * as state from './state.ts';
import { createErrands } from './subagents.ts';
import { roleNamed, teamTools } from './tools.ts';

type Here = state.TeamContext;

interface InstalledRoles {
  roles: Role[];
  /** A team is written as a role is: its text is what the lead is told. */
  teams: Role[];
}

export const team = defineBuiltin<state.TeamState, typeof state.settings, InstalledRoles>({
  name: 'team',
  settings: state.settings,
  events: [
    state.changed,
    state.sent,
    state.rebased,
    state.chose,
    state.reported,
    state.closed,
    state.told,
    state.reminded,
    state.competed,
  ],
  initial: state.initial,
  reduce: state.reduce,

  pinned: ({ brief, errands }) => {
    const atWork = errands.flatMap(({ isClosed, helpers }) => (isClosed ? [] : helpers.map(({ name }) => name)));
    return [brief ?? '', atWork.length ? `Your helpers at work: ${atWork.join(', ')}. The tool team shows more.` : ''];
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
    ...ROLES.filter(({ name }) => !installed.roles.some((role) => role.name === name)),
  ];
  const teams = [...installed.teams, ...TEAMS];
  const errands = createErrands((name) => roles.find((role) => role.name === name));
  const sights = createSights();
  const isInTeam = ({ own, run }: Here): boolean => Boolean(run.terms?.member || own.errands.length);
  const isApart = ({ run }: Here): boolean => (run.terms?.member?.shared ?? run.folder) !== run.folder;

  async function news(context: Here): Promise<NewEvent[]> {
    const { own } = context;
    const { letters, read } = (await errands.ask(context, 'mail', { op: 'mail', after: own.mailRead })) as Mail;
    const back = own.errands.filter(({ isBackground, report, isTold }) => isBackground && report && !isTold);
    const texts = [
      ...letters.map(({ from, text }) => `From ${from}: ${text}`),
      ...back.map(({ report }) => report?.text),
    ];
    if (!texts.length && read === own.mailRead) return [];
    const told = state.told({ refs: back.map(({ ref }) => ref), mail: read });
    return texts.length ? [message('team', texts.join('\n\n')), told] : [told];
  }

  async function compete(context: Here): Promise<NewEvent[]> {
    const { run, settings } = context;
    const errand = await errands.send(context, 'attempts', {
      task: run.task,
      name: 'attempt',
      attempts: settings.attempts,
    });
    if (typeof errand === 'string') return [state.competed(null), notice(errand)];
    await errands.follow(context, errand);
    return [state.competed(null), message('team', prompts.competed(errand.report?.text ?? ''))];
  }

  return {
    prompt: 'To hand a large, separate part to a helper, tool_search "agent".',
    tools: teamTools(errands, roles),

    onStart(context) {
      const { own, settings } = context;
      const chosen = settings.team ? roleNamed(settings.team, teams) : undefined;
      const names = teams.map(({ name }) => name);
      if (settings.team && !chosen)
        throw new UsageError(`There is no team "${settings.team}". ${didYouMean(settings.team, names)}`);
      for (const errand of own.errands)
        if (errand.isBackground && !errand.isClosed) void errands.follow(context, errand);
      const brief = chosen && prompts.brief(chosen.prompt);
      return { events: brief && brief !== own.brief ? [message('team-brief', brief)] : [] };
    },

    async beforeModel(context) {
      if ((context.settings.attempts ?? 1) > 1 && !context.own.hasCompeted) return { events: await compete(context) };
      if (!isInTeam(context)) return {};
      const events = await news(context);
      const changed = sights.changed(context);
      return {
        events: changed.length ? [...events, message('team', prompts.changed(changed, isApart(context)))] : events,
      };
    },

    beforeTool(context, { tool }) {
      if (tool.name === 'agent' && !isInTeam(context)) sights.changed(context);
    },

    afterTool(context, { tool, readOnly, touched }) {
      for (const path of tool.target === 'path' && (tool.name === 'read' || !readOnly) ? touched : [])
        sights.saw(path, context);
      // What it has changed itself is no news.
      if (isApart(context) ? tool.name === 'team_task' : !readOnly && isInTeam(context)) sights.changed(context);
    },

    /** A run does not end before its helpers. */
    async beforeEnd(context) {
      const { own, run } = context;
      while (run.answer !== undefined && isInTeam(context)) {
        const events = await news(context);
        if (events.some(({ type }) => type === 'message')) return { events };
        await context.host.record(...events);
        const open = own.errands.filter(({ isClosed }) => !isClosed);
        if (!open.length) break;
        const over = new AbortController();
        const request = { op: 'wait', mailRead: own.mailRead, isEnding: true } as const;
        const work = open.map((errand) => errands.follow(context, errand));
        const isAllIn = open.every(({ report }) => report);
        await Promise.race(isAllIn ? work : [...work, errands.ask(context, 'end', request, over.signal)]).finally(() =>
          over.abort(),
        );
      }
      const left = own.tasks.filter(({ id, isDone }) => !isDone && !own.reminded.includes(id));
      if (!left.length || run.answer === undefined) return {};
      return {
        events: [state.reminded(left.map(({ id }) => id))],
        verdict: deny(prompts.tasksLeft(boardOf(own.tasks))),
      };
    },
  };
}
