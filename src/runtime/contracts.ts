// The types that starting a run is made of. A request becomes a plan, a runner takes the plan to where the run executes,
// and there a session drives it, one turn at a time.
import type { Attachment } from '../core/attachments.ts';
import type { BuiltinFeature, OpenFeature } from '../core/builtin-feature.ts';
import type { Child, ChildOptions } from '../core/children.ts';
import type { Driver, FeatureGroup } from '../core/driver.ts';
import type { NewEvent, RunEvent, RunOutcome } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { InboxMessage, Journal, RunHeader, RunWriter } from '../core/journal.ts';
import type { Model, ModelRequest } from '../core/model.ts';
import type { UserService } from '../core/services.ts';
import type { RunState } from '../core/state.ts';
import type { Tool } from '../core/tool.ts';
import type { UserContext } from '../core/user-context.ts';
import type { Extensions } from '../extensions/installed.ts';
import type { McpServerConfig } from '../features/mcp/config.ts';
import type { LearningMasker } from '../settings/secrets.ts';
import type { RunSettings, SettingValue } from '../settings/settings.ts';
import type { JsonObject } from '../util/json.ts';
import type { TreeCoordinator } from './tree-budget.ts';
import type { InheritedSandbox } from './workspace/open-sandbox.ts';
import type { ProcessOwner } from './workspace/process-owner.ts';

/** What a process knows before any run: where it is, where runs are stored, and what it can run them with. */
export interface AppContext extends UserContext {
  journal: Journal;
  masker: LearningMasker;
  builtins: Builtins;
  /** Present once a command has connected to a cluster. `journal` then knows the cluster's runs too. */
  cluster?: Runner;
  /** States by run id, for a process that reads the same long runs again and again. */
  states?: Map<string, RunState>;
}

/** The shape of `builtins.ts`. The features of plugins and of the library's caller go between the two lists. */
export interface Builtins {
  drivers: Driver[];
  beforeUsers: BuiltinFeature<Extensions>[];
  afterUsers: BuiltinFeature<Extensions>[];
  groups: Record<FeatureGroup, { name: string }[]>;
}

/** What a program adds through the library. */
export interface LibraryExtensions {
  tools?: Tool[];
  features?: Feature[];
}

/** Hears each event once it is stored, those of the run's children too. */
export type RunListener = (event: RunEvent, state: Readonly<RunState>, features: readonly Feature[]) => void;

/** What the caller of `startRun` or `resumeRun` gives, and every run of the tree then shares. */
interface CallerOptions extends LibraryExtensions {
  app: AppContext;
  listener?: RunListener;
  confirm?: UserService['confirm'];
  /** Gets the text of the top run's replies as it streams in. */
  onTextDelta?: ModelRequest['onTextDelta'];
}

export interface AttachedImage {
  /** Its file's name, for people. */
  name: string;
  data: Uint8Array;
  mediaType: string;
}

export interface LaunchOptions extends CallerOptions {
  /** Pictures that go with the task, or with the message of a resume. */
  images?: AttachedImage[];
  /** Files and outputs that go with the task or the message, in a conversation. */
  attachments?: Attachment[];
  /** They outrank the settings files, the environment and what a run has recorded. */
  settings: SettingValue[];
  /** A model of the caller's own, in place of a provider's. */
  model?: Model;
  /** Trust the folder's own settings, as they are now. */
  trust?: boolean;
  /** MCP servers besides those that are installed. */
  servers?: McpServerConfig[];
  /** For a new run: an id from `newRunId` that has been given out already. */
  id?: string;
  /** The user reads each answer, and can reply. */
  isAttended?: boolean;
  /** A message to a run that the model has refused takes the place of the refused turn. */
  dropsRefusedTurn?: boolean;
  /** For a new run: where it executes. This process by default. */
  runner?: Runner;
  /** A session that the caller keeps open between turns. Without one, the run's processes end when it stops. */
  session?: Session;
}

/** What a command gives to start a run of another driver than the model loop. */
export interface DriverInput {
  /** The driver's name. */
  name: string;
  /** The first events of the run, which tell the driver what to do. */
  events?: NewEvent[];
  /** Paths in those events that the run reads or writes, besides the workspace. A cluster takes them along. */
  carries?: string[];
  /** A cluster takes the repository along, although the driver leaves the folder alone. */
  needsRepository?: boolean;
  /** Settings that hold unless the user gives others. */
  defaults?: JsonObject;
  /** Settings that replace the user's. */
  limits?(settings: RunSettings): JsonObject;
  /** Called before the run exists, so it may still refuse. */
  prepare?(settings: RunSettings): Promise<void>;
}

/** A new run, fully decided. Nothing has been recorded yet. */
export interface RunPlan {
  id: string;
  task: string;
  images?: AttachedImage[];
  attachments?: Attachment[];
  driver: Driver;
  input?: DriverInput;
  settings: RunSettings & { model: string };
  extensions: Extensions;
  features: OpenFeature[];
  isAttended?: boolean;
  /** What the user is told at the start. */
  notices: string[];
}

/** A child run, fully decided. It may exist already, from before its parent was resumed. */
export interface ChildPlan {
  header: RunHeader;
  terms: ChildOptions;
  features: OpenFeature[];
  parentLink: ParentLink;
  options: SessionOptions;
  /** The events that start it, or that resume it if `state` shows that it has begun. */
  opening(state: Readonly<RunState>): Promise<NewEvent[]>;
}

/** A run whose lease is held, with the events that open its turn still to be recorded. */
export interface PreparedRun {
  header: RunHeader;
  writer: RunWriter;
  features: OpenFeature[];
  state: RunState;
  opening: NewEvent[];
  /** A message of the user's for the run's children, to be posted to its inbox. */
  direction?: InboxMessage;
}

export interface ResumePlan extends PreparedRun {
  settings: RunSettings & { model: string };
  extensions: Extensions;
}

export interface RunHandle {
  header: RunHeader;
  features: Feature[];
  /** Settles when the run has stopped and its lease is free. */
  finished: Promise<Readonly<RunState>>;
  stop(outcome: RunOutcome): void;
}

/** Where a run executes: in this process, or on the workers of a cluster. */
export interface Runner {
  /** Whether this process does the work, on files of this machine. */
  isLocal: boolean;
  start(plan: RunPlan, options: LaunchOptions): Promise<RunHandle>;
  resume(plan: ResumePlan, options: LaunchOptions): Promise<RunHandle>;
}

/** What is the same for all the runs of a tree in one process. */
export interface SessionOptions extends CallerOptions {
  extensions: Extensions;
  model(id: string): Promise<Model>;
  /** Takes a child to where it executes: this process, or another worker. */
  startChild(plan: ChildPlan): Promise<RunHandle>;
}

/** What a run gets from above: from its parent, or from the worker that has claimed it. */
export interface ParentLink {
  tree: TreeCoordinator;
  sandbox: InheritedSandbox;
  owner?: ProcessOwner;
  /** The top run's connection to the user, which its children share. */
  user?: Pick<UserService, 'confirm' | 'project'> & { http: typeof fetch };
  askParent?: Child['onRequest'];
  /** A limit on its running time. */
  timeoutMs?: number;
}

/**
 * Owns what can outlive a turn: the sandbox with its background jobs, MCP connections and the browser. The lease and the
 * recorder belong to each turn, so every other command works on a conversation that is idle.
 */
export interface Session {
  /** Presented with each lease, so that the journal can tell whether anyone else has held the run in between. */
  readonly id: string;
  turn(run: PreparedRun, options: SessionOptions, parentLink?: ParentLink): Promise<RunHandle>;
  /** End whatever is left running. No turn may be under way. */
  close(): Promise<void>;
}
