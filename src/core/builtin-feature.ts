// What Longrein's own features can do beyond the public contract: join the later phases of a hook, and hold live objects.
import type { ResolvedCall } from './calls.ts';
import type { Deny, Feature, Halt, HookContext, HookReturn, Hooks, SettingsFields, SettingsOf } from './feature.ts';
import type { Workspace } from './workspace.ts';

/** The later phases of `beforeTool` and `beforeEnd`, in their order. A phase runs only if no earlier one has objected. */
export interface PhaseHooks<C = HookContext> {
  /** Every feature has let the call through: ask the user, if it needs an approval. */
  approveTool?(context: C, call: ResolvedCall & { ref: string }): HookReturn<Halt | Deny>;
  /** The call is certain to run. */
  prepareTool?(context: C, call: ResolvedCall & { ref: string }): HookReturn;
  /** Every feature has accepted the answer: get the files ready for the check. */
  prepareCheck?(context: C): HookReturn<Halt | Deny>;
  checkAnswer?(context: C): HookReturn<Halt | Deny>;
  /** The check has passed, or there is none. */
  reviewAnswer?(context: C): HookReturn<Halt | Deny>;
  /** The work is accepted. The run's parent, and messages that arrived meanwhile, have the last word. */
  deliverAnswer?(context: C): HookReturn<Halt | Deny>;
}

/** The part of a feature that depends on what the user has installed, or that holds processes or work in progress. */
export interface FeatureInstance<State = undefined, Fields extends SettingsFields = Record<never, never>>
  extends Hooks<HookContext<State, SettingsOf<Fields>>>,
    PhaseHooks<HookContext<State, SettingsOf<Fields>>>,
    Pick<Feature, 'prompt' | 'tools'> {
  /** Answers the catalog's question of the same name, even while the feature is switched off. */
  instructionsFor?(folders: string[], workspace: Workspace): Promise<string[]>;
  /** Whether it holds something, such as a connection, that is worth keeping for the session's next turn. */
  isInUse?(): boolean;
  /** Release what it holds, when the session ends. */
  dispose?(): Promise<void>;
}

/** A feature as a run uses it. */
export interface OpenFeature<State = unknown, Fields extends SettingsFields = SettingsFields>
  extends Feature<State, Fields>,
    FeatureInstance<State, Fields> {
  /** `session` keeps the instance from one turn of a conversation to the next. By default each turn opens a new one. */
  scope?: 'session';
  /** Stands in place of `prompt` in a run that starts as a conversation. */
  attendedPrompt?: string;
}

/** Reading a stored run needs only these definitions. `open` is called for a run that is about to work. */
export interface BuiltinFeature<Input = unknown, State = unknown, Fields extends SettingsFields = SettingsFields>
  extends OpenFeature<State, Fields> {
  open?: (input: Input) => FeatureInstance<State, Fields>;
}

/** Like `defineFeature`. `Input` is the part of the user's extensions that `open` needs. */
export const defineBuiltin = <State = undefined, Fields extends SettingsFields = Record<never, never>, Input = unknown>(
  feature: BuiltinFeature<Input, State, Fields>,
): BuiltinFeature<Input> => feature as unknown as BuiltinFeature<Input>;
