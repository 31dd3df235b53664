// A parent's side of its helpers: sending them off, answering them, and taking in what they bring.

import pLimit from 'p-limit';
import { allOf, type ChildResult } from '../../core/children.ts';
import type { Role } from '../../core/roles.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf } from '../../util/errors.ts';
import type { Json } from '../../util/json.ts';
import { choose, type Entry } from './choose.ts';
import { type Ask, createOffice, type Request } from './coordinator.ts';
import { gitOf, land, type Placed, refresh, setAside } from './merge.ts';
import * as prompts from './prompts.ts';
import {
  chose,
  closed,
  type Errand,
  type Helper,
  nameOf,
  type Report,
  rebased,
  reported,
  sent,
  type TeamContext,
} from './state.ts';

/** In bytes. The rest of an answer is stored. */
const LONGEST_ANSWER = 6000;

export interface Order {
  task: string;
  role?: Role;
  name?: string;
  background?: boolean;
  attempts?: number;
}

export interface Errands {
  /** Put a request to the lead, which this run may be itself. `id` is unique within this run. */
  ask(context: TeamContext, id: string, ask: Ask, signal?: AbortSignal): Promise<Json>;
  /** Returns why not, if it cannot be. */
  send(context: TeamContext, ref: string, order: Order): Promise<Errand | string>;
  /** Starts it, or takes it up again, unless it is under way. */
  follow(context: TeamContext, errand: Errand): Promise<void>;
  stop(name: string): boolean;
}

export function createErrands(roleOf: (name: string) => Role | undefined): Errands {
  const office = createOffice();
  const following = new Map<string, Promise<void>>();
  const stoppers = new Map<string, AbortController>();
  /** One merge at a time. */
  const inTurn = pLimit(1);

  const pass = (context: TeamContext, request: Request, signal: AbortSignal): Promise<Json> =>
    context.run.terms?.member ? servicesOf(context.host).askParent(request, signal) : office(request, context, signal);
  const ask: Errands['ask'] = (context, id, asked, signal = context.host.signal) =>
    pass(context, { ...asked, from: nameOf(context), id: `${context.run.id} ${id}` }, signal);

  async function send(
    context: TeamContext,
    ref: string,
    { task, role, name, background = false, attempts = 1 }: Order,
  ): Promise<Errand | string> {
    const { own, run, settings, host } = context;
    const known = (): Errand | undefined => own.errands.find((errand) => errand.ref === ref);
    if (known()) return known() as Errand;
    if ((run.terms?.member?.depth ?? 0) >= settings.helperDepth) return prompts.TOO_DEEP;
    const git = gitOf(context);
    const writes = !role?.isReadOnly && settings.permission !== 'read-only';
    const isApart = writes && (await git.allowsWorktrees());
    if (writes && !isApart && attempts > 1) return prompts.NO_REPOSITORY;

    const stem = name ?? role?.name.replace(/.*:|[^\w-]/g, '').slice(0, 32) ?? '';
    const names = await ask(context, `${ref} enrol`, {
      op: 'enrol',
      name: stem || 'helper',
      count: attempts,
      task,
      isBackground: background,
    });
    if (!Array.isArray(names)) return String(names);
    const helpers: Helper[] = names.map((each) => ({ name: String(each) }));
    try {
      await inTurn(async () => {
        const base = isApart && (await git.snapshot());
        for (const helper of helpers)
          if (base) helper.place = { base, folder: await git.addWorktree(helper.name, base) };
      });
    } catch (error) {
      await leave(
        context,
        ref,
        helpers,
        helpers.map(() => 'never began'),
      );
      throw error;
    }
    await host.record(sent({ ref, task, role: role?.name, isBackground: background, helpers }));
    return known() as Errand;
  }

  const leave = (context: TeamContext, ref: string, helpers: Helper[], outcomes: string[]): Promise<Json> =>
    ask(context, `${ref} leave`, { op: 'leave', names: helpers.map(({ name }) => name), outcomes });

  async function follow(context: TeamContext, errand: Errand): Promise<void> {
    const { ref, helpers } = errand;
    if (!errand.report) {
      const entries = await allOf(
        helpers.map(async (helper) => ({ ...helper, result: await work(context, errand, helper) })),
      );
      const report = await inTurn(() => takeIn(context, errand, entries)).catch((error): Report => {
        context.host.signal.throwIfAborted();
        servicesOf(context.host).budget.halting.throwIfAborted();
        return {
          text: prompts.notTakenIn(messageOf(error), helpers),
          isOk: false,
          outcomes: helpers.map(() => 'failed'),
          isKept: true,
        };
      });
      await context.host.record(reported({ ref, report }));
    }
    for (const { name, place } of helpers)
      if (place && !errand.report?.isKept) await inTurn(() => gitOf(context).removeWorktree(name));
    await leave(context, ref, helpers, errand.report?.outcomes ?? []);
    await context.host.record(closed(ref));
  }

  function work(context: TeamContext, errand: Errand, { name, place }: Helper): Promise<ChildResult> {
    const { run, host } = context;
    const role = roleOf(errand.role ?? '');
    const { tools = [], member } = run.terms ?? {};
    const stopper = new AbortController();
    stoppers.set(name, stopper);
    return host.tree
      .run({
        key: `helper ${name}`,
        task: prompts.taskFor(errand.task, name, context, place?.folder),
        folder: place?.folder,
        terms: {
          label: name,
          prompt: [prompts.HELPER, role?.prompt].filter(Boolean).join('\n\n'),
          tools: [...tools, ...(role?.tools ? [role.tools] : [])],
          member: { name, depth: (member?.depth ?? 0) + 1, shared: run.folder },
        },
        settings: { model: role?.model, permission: role?.isReadOnly ? 'read-only' : undefined },
        signal: stopper.signal,
        onRequest(given, signal) {
          const request = given as Request;
          if (request.op !== 'sync') return pass(context, request, signal);
          return place && errand.helpers.length === 1
            ? inTurn(() => sync(context, { name, place }, request))
            : Promise.resolve(null);
        },
      })
      .finally(() => stoppers.delete(name));
  }

  /** After a conflict the helper goes on from the workspace as it is, and its parent has the task of merging. */
  async function sync(context: TeamContext, helper: Placed, { hands, id }: Request & { op: 'sync' }): Promise<Json> {
    if (!hands) return (await refresh(helper, context)).length ? { how: 'refused', text: prompts.NOT_REFRESHED } : null;
    const landing = await land(helper, context);
    if (landing.how !== 'conflict') return landing;
    const text = prompts.conflict(helper.name, landing.files, await setAside(helper, context, `-${id.split(' ')[1]}`));
    const base = await gitOf(context).snapshot();
    await gitOf(context).at(helper.place.folder).restore(base, ['.']);
    await context.host.record(rebased({ name: helper.name, base }));
    return { how: 'conflict', text, to: nameOf(context) };
  }

  async function takeIn(context: TeamContext, errand: Errand, entries: Entry[]): Promise<Report> {
    const { ref, task } = errand;
    const { outputs } = context.host;
    const done = entries.filter(({ result }) => result.outcome === 'done');
    if (entries.length > 1 && done.length && !errand.choice)
      await context.host.record(chose({ ref, ...(await choose(task, done, context)) }));
    const best = done.find(({ name }) => name === errand.choice?.name) ?? done[0];

    const parts = errand.choice ? [`${errand.choice.name} was chosen ${errand.choice.why}.`] : [];
    let isOk = best !== undefined;
    for (const entry of entries) {
      const { name, place, result } = entry;
      const landing = place && entry === best ? await land({ name, place }, context) : undefined;
      let changes = place && landing?.how !== 'merged' ? await setAside({ name, place }, context) : '';
      if (landing?.how === 'conflict') {
        const title = prompts.conflict(name, landing.files, changes);
        changes = `${title}\n${await ask(context, `${ref} conflict`, { op: 'task', action: 'add', title, to: nameOf(context) })}`;
      }
      if (place && landing?.how === 'merged')
        changes = prompts.notMoved(await gitOf(context).at(place.folder).handOverIgnored(context.run.folder));
      const mergeInto = landing?.how === 'merged' ? context.run.folder : undefined;
      const inSubmodules = place && (await gitOf(context).at(place.folder).takeSubmoduleChanges(name, mergeInto));
      if (inSubmodules) changes = `${changes}\n${prompts.submoduleChanges(inSubmodules)}`.trim();
      if (landing && (landing.how !== 'merged' || inSubmodules?.isApplied === false)) isOk = false;
      if (entry === best) await outputs.save(`${ref}-answer`, result.answer);
      const answer = entry === best ? outputs.excerpt(`${ref}-answer`, { limit: LONGEST_ANSWER }) : '';
      const merged = landing && 'text' in landing ? landing.text : '';
      parts.push([prompts.outcomeOf(name, result), answer, merged, changes].filter(Boolean).join('\n'));
    }
    return { text: parts.join('\n\n'), isOk, outcomes: entries.map(({ result }) => result.outcome) };
  }

  return {
    ask,
    send,
    follow(context, errand) {
      const work = following.get(errand.ref) ?? follow(context, errand);
      following.set(errand.ref, work);
      work.catch(() => {}); // It is thrown where it is waited for.
      return work;
    },
    stop(name) {
      stoppers.get(name)?.abort();
      return stoppers.has(name);
    },
  };
}
