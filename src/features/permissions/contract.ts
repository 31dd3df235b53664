// What the rest of Longrein may know of permissions: their events, and the approval that a run waits for.
import * as z from 'zod';
import type { PermissionQuestion } from '../../core/approval.ts';
import { defineEvent, stateSelector } from '../../core/feature.ts';
import * as prompts from './prompts.ts';

export const hostsRefused = defineEvent('permissions/refused', z.array(z.string()), prompts.refusedForUser);
export const errorExplained = defineEvent('permissions/explained', z.string());

export interface PermissionsState {
  /** The call, or the change to the check, that the run has paused for. */
  waiting?: PermissionQuestion;
  /** The call for which another feature wants an approval. */
  wanted?: { ref: string; why: string };
  /** The last message that told the model the sandbox's limits. */
  sandboxNote?: string;
  /** The explanations of sandbox errors that the model has received. Each is sent once. */
  explained: string[];
}

export const permissionsState = stateSelector<PermissionsState>('permissions');
