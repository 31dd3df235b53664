// A parent's management of its subagents: it starts them, answers their requests, and cleans up when they have ended.

import pLimit from 'p-limit';
import { awaitAll, type ChildResult } from '../../core/children.ts';
import type { Role } from '../../core/roles.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf } from '../../util/errors.ts';
import type { Json } from '../../util/json.ts';
import { collectResults } from './collect.ts';
import { createCoordinator, type TeamOperation, type TeamRequest } from './coordinator.ts';
import { gitOf, mergeSubagent, type SubagentWithWorktree, saveChangesOnRef, updateWorktree } from './merge.ts';
import * as prompts from './prompts.ts';
import {
  type Delegation,
  type DelegationReport,
  delegationClosed,
  delegationReported,
  delegationStarted,
  memberName,
  type Subagent,
  type TeamContext,
  worktreeRebased,
} from './state.ts';

/** The arguments of a call of the `agent` tool. */
export interface DelegationRequest {
  task: string;
  role?: Role;
  name?: string;
  background?: boolean;
  attempts?: number;
}

export interface SubagentManager {
  /** Send a request to the coordinator in the lead, which may be this run. `id` must be unique within this run. */
  ask(context: TeamContext, id: string, operation: TeamOperation, signal?: AbortSignal): Promise<Json>;
  /**
   * Record a delegation, and create its members and worktrees. `follow` then runs it. A string is the reason for a
   * refusal.
   */
  delegate(context: TeamContext, ref: string, request: DelegationRequest): Promise<Delegation | string>;
  /** Start or resume the delegation, unless it is running already. Resolves when it is closed. */
  follow(context: TeamContext, delegation: Delegation): Promise<void>;
  /** Cancel a subagent of this run. Returns false if none of that name is running. */
  stop(name: string): boolean;
}

export function createSubagentManager(findRole: (name: string) => Role | undefined): SubagentManager {
  const coordinator = createCoordinator();
  const running = new Map<string, Promise<void>>();
  const abortControllers = new Map<string, AbortController>();
  /** Merges and other changes to worktrees run one at a time. */
  const oneAtATime = pLimit(1);

  /** A subagent forwards a request to its parent, and so on up to the lead. */
  const route = (context: TeamContext, request: TeamRequest, signal: AbortSignal): Promise<Json> =>
    context.run.terms?.member
      ? servicesOf(context.host).askParent(request, signal)
      : coordinator(request, context, signal);
  const ask: SubagentManager['ask'] = (context, id, operation, signal = context.host.signal) =>
    route(context, { ...operation, from: memberName(context), id: `${context.run.id} ${id}` }, signal);

  async function delegate(
    context: TeamContext,
    ref: string,
    { task, role, name, background = false, attempts = 1 }: DelegationRequest,
  ): Promise<Delegation | string> {
    const { own, run, settings, host } = context;
    const findRecorded = (): Delegation | undefined => own.delegations.find((delegation) => delegation.ref === ref);
    const recorded = findRecorded();
    if (recorded) return recorded;
    if ((run.terms?.member?.depth ?? 0) >= settings.helperDepth) return prompts.TOO_DEEP;
    const git = gitOf(context);
    const writes = !role?.isReadOnly && settings.permission !== 'read-only';
    const usesWorktrees = writes && (await git.allowsWorktrees());
    if (writes && !usesWorktrees && attempts > 1) return prompts.NO_REPOSITORY;

    const stem = name ?? role?.name.replace(/.*:|[^\w-]/g, '').slice(0, 32) ?? '';
    const names = await ask(context, `${ref} enrol`, {
      op: 'enrol',
      name: stem || 'helper',
      count: attempts,
      task,
      isBackground: background,
    });
    if (!Array.isArray(names)) return String(names);
    const helpers: Subagent[] = names.map((each) => ({ name: String(each) }));
    try {
      await oneAtATime(async () => {
        if (!usesWorktrees) return;
        const base = await git.snapshot();
        for (const subagent of helpers) subagent.place = { base, folder: await git.addWorktree(subagent.name, base) };
      });
    } catch (error) {
      const outcomes = helpers.map(() => 'never began');
      await leave(context, ref, helpers, outcomes);
      throw error;
    }
    await host.record(delegationStarted({ ref, task, role: role?.name, isBackground: background, helpers }));
    return findRecorded() as Delegation;
  }

  const leave = (context: TeamContext, ref: string, helpers: Subagent[], outcomes: string[]): Promise<Json> =>
    ask(context, `${ref} leave`, { op: 'leave', names: helpers.map(({ name }) => name), outcomes });

  /** Each stage is recorded, so that a resumed run goes on from where it was. */
  async function runDelegation(context: TeamContext, delegation: Delegation): Promise<void> {
    const { ref, helpers } = delegation;
    if (!delegation.report) {
      const finished = await awaitAll(
        helpers.map(async (subagent) => ({ ...subagent, result: await runSubagent(context, delegation, subagent) })),
      );
      const addTask = (title: string): Promise<Json> =>
        ask(context, `${ref} conflict`, { op: 'task', action: 'add', title, to: memberName(context) });
      const report = await oneAtATime(() => collectResults(context, delegation, finished, addTask)).catch(
        (error): DelegationReport => {
          context.host.signal.throwIfAborted();
          servicesOf(context.host).budget.halting.throwIfAborted();
          return {
            text: prompts.collectFailed(messageOf(error), helpers),
            isOk: false,
            outcomes: helpers.map(() => 'failed'),
            isKept: true,
          };
        },
      );
      await context.host.record(delegationReported({ ref, report }));
    }
    for (const { name, place } of helpers)
      if (place && !delegation.report?.isKept) await oneAtATime(() => gitOf(context).removeWorktree(name));
    await leave(context, ref, helpers, delegation.report?.outcomes ?? []);
    await context.host.record(delegationClosed(ref));
  }

  function runSubagent(context: TeamContext, delegation: Delegation, { name, place }: Subagent): Promise<ChildResult> {
    const { run, host } = context;
    const role = findRole(delegation.role ?? '');
    const { tools = [], member } = run.terms ?? {};
    const controller = new AbortController();
    abortControllers.set(name, controller);
    return host.tree
      .run({
        key: `helper ${name}`,
        task: prompts.subagentTask(delegation.task, name, context, place?.folder),
        folder: place?.folder,
        terms: {
          label: name,
          prompt: [prompts.SUBAGENT_PROMPT, role?.prompt].filter(Boolean).join('\n\n'),
          tools: [...tools, ...(role?.tools ? [role.tools] : [])],
          member: { name, depth: (member?.depth ?? 0) + 1, shared: run.folder },
        },
        settings: { model: role?.model, permission: role?.isReadOnly ? 'read-only' : undefined },
        signal: controller.signal,
        onRequest(given, signal) {
          const request = given as TeamRequest;
          if (request.op !== 'sync') return route(context, request, signal);
          // Competing attempts stay separate until one of them is chosen.
          return place && delegation.helpers.length === 1
            ? oneAtATime(() => syncWorktree(context, { name, place }, request))
            : Promise.resolve(null);
        },
      })
      .finally(() => abortControllers.delete(name));
  }

  /**
   * Update a running subagent's worktree, or merge its changes. After a conflict its changes are saved on a ref for the
   * parent to merge by hand, and its worktree is reset to the parent's workspace.
   */
  async function syncWorktree(
    context: TeamContext,
    subagent: SubagentWithWorktree,
    { shouldMerge, id }: TeamRequest & { op: 'sync' },
  ): Promise<Json> {
    if (!shouldMerge) {
      const conflicts = await updateWorktree(subagent, context);
      return conflicts.length ? { how: 'refused', text: prompts.NOT_REFRESHED } : null;
    }
    const merge = await mergeSubagent(subagent, context);
    if (merge.how !== 'conflict') return merge;
    // A request's id is the run's id and the tool call's ref. The latter gives each conflict a git ref of its own.
    const [, callRef] = id.split(' ');
    const whereSaved = await saveChangesOnRef(subagent, context, `-${callRef}`);
    const text = prompts.mergeConflict(subagent.name, merge.files, whereSaved);
    const base = await gitOf(context).snapshot();
    await gitOf(context).at(subagent.place.folder).restore(base, ['.']);
    await context.host.record(worktreeRebased({ name: subagent.name, base }));
    return { how: 'conflict', text, to: memberName(context) };
  }

  return {
    ask,
    delegate,
    follow(context, delegation) {
      const promise = running.get(delegation.ref) ?? runDelegation(context, delegation);
      running.set(delegation.ref, promise);
      // A failure is thrown to whoever awaits the promise, and must not count as unhandled until then.
      promise.catch(() => {});
      return promise;
    },
    stop(name) {
      abortControllers.get(name)?.abort();
      return abortControllers.has(name);
    },
  };
}
