// Helpers, and what makes a team of them: messages, waiting and a board of tasks.
import { UsageError } from '../../core/errors.ts';
import { type Draft, message, notice } from '../../core/events.ts';
import { defineFeature, deny, type Feature } from '../../core/feature.ts';
import { didYouMean } from '../../core/fields.ts';
import type { Role } from '../../core/roles.ts';
import { boardOf } from './board.ts';
import { ROLES, TEAMS } from './built-in.ts';
import { createErrands } from './errands.ts';
import type { Mail } from './office.ts';
import { createSights } from './sights.ts';
import * as state from './state.ts';
import { roleNamed, teamTools } from './tools.ts';
import * as words from './words.ts';

type Here = state.Here;

/** A team is written as a role is: its text is what the lead is told. */
export function team(installed: { roles: Role[]; teams: Role[] }): Feature {
  const roles = [
    ...installed.roles,
    ...ROLES.filter(({ name }) => !installed.roles.some((role) => role.name === name)),
  ];
  const teams = [...installed.teams, ...TEAMS];
  const errands = createErrands((name) => roles.find((role) => role.name === name));
  const sights = createSights();
  const isInTeam = ({ own, run }: Here): boolean => Boolean(run.terms?.member || own.errands.length);
  const isApart = ({ run }: Here): boolean => (run.terms?.member?.shared ?? run.folder) !== run.folder;

  async function news(here: Here): Promise<Draft[]> {
    const { own } = here;
    const { letters, read } = (await errands.ask(here, 'mail', { op: 'mail', after: own.mailRead })) as Mail;
    const back = own.errands.filter(({ isBackground, report, isTold }) => isBackground && report && !isTold);
    const texts = [
      ...letters.map(({ from, text }) => `From ${from}: ${text}`),
      ...back.map(({ report }) => report?.text),
    ];
    if (!texts.length && read === own.mailRead) return [];
    const told = state.told({ refs: back.map(({ ref }) => ref), mail: read });
    return texts.length ? [message('team', texts.join('\n\n')), told] : [told];
  }

  async function compete(here: Here): Promise<Draft[]> {
    const { run, settings } = here;
    const errand = await errands.send(here, 'attempts', {
      task: run.task,
      name: 'attempt',
      attempts: settings.attempts,
    });
    if (typeof errand === 'string') return [state.competed(null), notice(errand)];
    await errands.follow(here, errand);
    return [state.competed(null), message('team', words.competed(errand.report?.text ?? ''))];
  }

  return defineFeature<state.Own, typeof state.settings>({
    name: 'team',
    prompt: 'To hand a large, separate part to a helper, tool_search "agent".',
    settings: state.settings,
    tools: teamTools(errands, roles),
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

    onStart(here) {
      const { own, settings } = here;
      const chosen = settings.team ? roleNamed(settings.team, teams) : undefined;
      const names = teams.map(({ name }) => name);
      if (settings.team && !chosen)
        throw new UsageError(`There is no team "${settings.team}". ${didYouMean(settings.team, names)}`);
      for (const errand of own.errands) if (errand.isBackground && !errand.isClosed) void errands.follow(here, errand);
      const brief = chosen && words.brief(chosen.prompt);
      return { events: brief && brief !== own.brief ? [message('team-brief', brief)] : [] };
    },

    async beforeModel(here) {
      if ((here.settings.attempts ?? 1) > 1 && !here.own.hasCompeted) return { events: await compete(here) };
      if (!isInTeam(here)) return {};
      const events = await news(here);
      const changed = sights.changed(here);
      return { events: changed.length ? [...events, message('team', words.changed(changed, isApart(here)))] : events };
    },

    beforeTool(here, { tool }) {
      if (tool.name === 'agent' && !isInTeam(here)) sights.changed(here);
    },

    afterTool(here, { tool, readOnly, touched }) {
      for (const path of tool.target === 'path' && (tool.name === 'read' || !readOnly) ? touched : [])
        sights.saw(path, here);
      // What it has changed itself is no news.
      if (isApart(here) ? tool.name === 'team_task' : !readOnly && isInTeam(here)) sights.changed(here);
    },

    /** A run does not end before its helpers. */
    async beforeEnd(here) {
      const { own, run } = here;
      while (run.answer !== undefined && isInTeam(here)) {
        const events = await news(here);
        if (events.some(({ type }) => type === 'message')) return { events };
        await here.host.record(...events);
        const open = own.errands.filter(({ isClosed }) => !isClosed);
        if (!open.length) break;
        const over = new AbortController();
        const request = { op: 'wait', mailRead: own.mailRead, isEnding: true } as const;
        const work = open.map((errand) => errands.follow(here, errand));
        const isAllIn = open.every(({ report }) => report);
        await Promise.race(isAllIn ? work : [...work, errands.ask(here, 'end', request, over.signal)]).finally(() =>
          over.abort(),
        );
      }
      const left = own.tasks.filter(({ id, isDone }) => !isDone && !own.reminded.includes(id));
      if (!left.length || run.answer === undefined) return {};
      return { events: [state.reminded(left.map(({ id }) => id))], verdict: deny(words.tasksLeft(boardOf(own.tasks))) };
    },

    pinned: ({ brief, errands }) => {
      const atWork = errands.flatMap(({ isClosed, helpers }) => (isClosed ? [] : helpers.map(({ name }) => name)));
      return [
        brief ?? '',
        atWork.length ? `Your helpers at work: ${atWork.join(', ')}. The tool team shows more.` : '',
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
  });
}
