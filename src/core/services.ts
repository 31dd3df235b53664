// What the runtime gives Longrein's own features beyond the public `Host`. None of it is promised to users.
import type { Json, JsonObject } from '../util/json.ts';
import type { BudgetScope } from './budget.ts';
import type { Note } from './context.ts';
import type { RunEvent } from './events.ts';
import type { Halt } from './feature.ts';
import type { Host } from './host.ts';
import type { ApprovalAnswer, ApprovalRequest, CacheScope, Database, StoredInboxMessage } from './journal.ts';
import type { Model } from './model.ts';
import type { WorkspaceSecrets } from './secrets/masker.ts';
import type { Discovery, Relay, Tool } from './tool.ts';

/** The totals and limits that a run shares with its parent and children. */
export interface BudgetService {
  /** What the whole tree of runs has spent, in US dollars. */
  cost(): Promise<number>;
  /** The budget scope that this run works in, if any, with all that has been spent in it so far. */
  budgetScope(): Promise<BudgetScope | undefined>;
  /** Whether the run may take one more step. Steps that other runs have claimed count too, so together they stay within `maxSteps`. */
  claimStep(maxSteps?: number): Promise<boolean>;
  /** Fires when the tree is stopping. Work under way may finish, but none may begin: throw the signal's reason instead. */
  halting: AbortSignal;
  /** End the run once `ms` have passed, in the middle of a command or a request if need be. */
  haltAfter(ms: number, verdict: Halt): void;
}

/** The ways in which a run hears from its user. */
export interface UserService {
  /** Ask the user at the terminal. Returns nothing if nobody is there. */
  confirm(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined>;
  /** The permissions that the user has granted permanently in this project. */
  project: { grants(): string[]; grant(grants: string[]): void };
  /** What other processes have sent to the run since the message numbered `after`. */
  inbox(after: number): Promise<StoredInboxMessage[]>;
  /** Everything that the user has said to the project or graph that this run belongs to. */
  directions(): Promise<string[]>;
}

/** What the run's features offer, taken together. */
export interface CatalogService {
  /** Every tool of the run, deferred ones included. */
  tools: readonly (Tool | Relay)[];
  /** The tools that features only know once they look, such as those of MCP servers. */
  discover(): Promise<Required<Discovery>>;
  /** The text that features have pinned through compaction. */
  pinned(): Note[];
  /** The instructions that a run would now be given in those folders, the user's own included. */
  instructionsFor(folders: string[]): Promise<string[]>;
  /** Whether any feature guards that file against a subagent's changes. */
  isGuarded(path: string, isNew: boolean): boolean;
  /** Facts about the run's model, or about the one named. */
  model(id?: string): Promise<Omit<Model, 'ask'>>;
}

export interface StorageService {
  /** The data folder. */
  home: string;
  /** A database for what can be computed again, kept for the run, its tree, or all the runs of its workspace. */
  cache(name: string, scope: CacheScope): Database;
  /** The stored events after number `seq`, for an index that follows the run. A hook that needs the past keeps state instead. */
  history(seq: number): AsyncIterable<RunEvent>;
  /** The events of a child that has ended. */
  childHistory(id: string): AsyncIterable<RunEvent>;
  /** Mask the secrets in text that a feature stores by itself. Events and outputs are masked automatically. */
  mask(text: string): string;
  secrets: WorkspaceSecrets;
}

export interface Services {
  budget: BudgetService;
  user: UserService;
  catalog: CatalogService;
  storage: StorageService;
  /** Send a request to the parent run's `Child.onRequest`. Returns null if there is no parent to answer. */
  askParent(request: JsonObject, signal?: AbortSignal): Promise<Json>;
  /** HTTP through the user's proxy. A URL that the model chose must first pass `workspace.denyReason`. */
  http: typeof fetch;
}

const servicesByHost = new WeakMap<Host, Services>();

export function withServices(host: Host, services: Services): Host {
  servicesByHost.set(host, services);
  return host;
}

/** The package does not export this function, so users' features and plugins cannot come to depend on a service. */
export function servicesOf(host: Host): Services {
  const services = servicesByHost.get(host);
  if (!services) throw new Error('This host is a copy. Pass on the one that the hook or tool was given.');
  return services;
}

/** Tools can be switched off, and the model should not be pointed to one that is. */
export const offersTool = (host: Host, name: string): boolean =>
  servicesOf(host).catalog.tools.some((tool) => tool.name === name);
