// The contract of a driver: the part that does a run's work. The model loop is one driver; projects, graphs and evals are others.
import type { ResolvedCall } from './calls.ts';
import type { Call } from './context.ts';
import type { NewEvent } from './events.ts';
import type { FeatureDefinition, Halt, HookContext, Hooks, SettingsFields, SettingsOf } from './feature.ts';
import type { InboxMessage } from './journal.ts';
import type { RunState } from './state.ts';

/** The named sets of built-in features that a driver can ask for. `builtins.ts` says which features each holds. */
export type FeatureGroup =
  'limits' | 'permissions' | 'git-guard' | 'undo' | 'read-tools' | 'check' | 'messages' | 'assignment';

/** How a driver's work ends. `reason` is a sentence for the run's report. */
export type Conclusion = { kind: 'done'; answer: string; reason: string } | Halt;

/** The kinds of step that the loop offers to a driver. Each runs the features' hooks around it, and is journaled. */
export interface Steps {
  /** Commit what has happened so far, and throw if the run has been told to stop. */
  checkpoint(): Promise<void>;
  /** Ask the model for its next reply. */
  askModel(): Promise<void>;
  /** Run the first of these calls, and those that can run beside it. */
  callTools(calls: Call[]): Promise<void>;
  /**
   * Begin a step that is not a model's reply, such as one turn of another agent. It counts towards the limit on steps, and
   * `rollback` can go back to it. Returns the messages since the last step: the task, steering, or why a check failed.
   */
  begin(): Promise<string[]>;
  /** Record what has happened within such a step. Unlike `host.record`, it still works once the run has been told to stop. */
  report(...events: NewEvent[]): Promise<void>;
  /** Within such a step: throw if the limit on cost has been reached. */
  checkCost(): Promise<void>;
  /** Within such a step: put a call that another agent wants to make to the rules and the user. Returns why it may not run. */
  judgeCall(call: ResolvedCall & { ref: string }): Promise<string | undefined>;
}

/** Like a feature's, a driver's reducer sees the events of every run, including those that another driver drives. */
export interface Driver<State = unknown, Fields extends SettingsFields = SettingsFields>
  extends FeatureDefinition<State, Fields>,
    Pick<Hooks<HookContext<State, SettingsOf<Fields>>>, 'onClose'> {
  /** The features that take part in its runs. Its children, if it has any, choose their own. */
  features: 'all' | FeatureGroup[];
  /**
   * Who reads the user's messages and the reasons for which an answer is refused. With `self`, a refused answer sends the
   * driver back to work. With `children`, its child runs get the user's messages, and a refused answer fails the run.
   */
  messages: 'self' | 'children';
  /** False if it leaves the folder alone, so that other runs may work there meanwhile. */
  locksFolder?: boolean;
  /** With `messages: 'children'`: what a resume's message is posted as. By default it steers all the children. */
  route?(run: Readonly<RunState>, message: string): InboxMessage;
  /** Its children are many and alike, so a terminal hides their events, and `--json` ends with the driver's own report. */
  summarizesChildren?: boolean;
  /** Its runs serve another run, which `last` goes on meaning. */
  isAuxiliary?: boolean;
  /**
   * Work until there is an answer. Like a hook, it may be called again after a crash, and goes on from its state.
   * It returns nothing if the answer is on record already, as a model's last reply is.
   */
  work(context: HookContext<State, SettingsOf<Fields>>, steps: Steps): Promise<Conclusion | undefined>;
}

/** Infers the types of the driver's state and settings, and erases them so that different drivers fit one list. */
export const defineDriver = <State = undefined, Fields extends SettingsFields = Record<never, never>>(
  driver: Driver<State, Fields>,
): Driver => driver as unknown as Driver;

/** The driver that the run names, if this version has it. */
export const findDriver = (drivers: readonly Driver[], run: Pick<RunState, 'driver'>): Driver | undefined =>
  drivers.find(({ name }) => name === run.driver);

/** `definitions` are those that the run's state was loaded with, which include the drivers. */
export const summarizesChildren = (definitions: readonly FeatureDefinition[], run: Pick<RunState, 'driver'>): boolean =>
  definitions.some((each) => each.name === run.driver && 'summarizesChildren' in each && each.summarizesChildren);
