// Chooses the preset `small` for a small local model, unless the user has chosen another way of working.
import type * as z from 'zod';
import type { UserContext } from '../core/user-context.ts';
import { findWeights, isLocalModel, resolveLocalModelId } from '../models/local/download.ts';
import { resolveSettings, type SettingValue } from '../settings/settings.ts';
import { DEFAULT_PROFILE } from '../tuning/profile-store.ts';
import { statOf } from '../util/paths.ts';

/** About four billion parameters, at the usual four or five bits each. */
const MAX_SMALL_MODEL_BYTES = 3e9;

export const SMALL_PRESET_NOTICE = 'Preset: small, with four tools. "--preset full" offers all of them.';

/** Returns the layer to put after `layers`, if there is one. */
export function defaultPreset(
  { home, folder }: UserContext,
  schema: z.ZodObject,
  layers: SettingValue[],
): SettingValue[] {
  const { model = '', preset, profile = DEFAULT_PROFILE, strategy, planFirst } = resolveSettings(schema, layers);
  if (preset || profile !== DEFAULT_PROFILE || strategy || planFirst || !isLocalModel(model)) return [];
  const weights = findWeights(home, resolveLocalModelId(model, folder));
  const isSmall = weights !== undefined && (statOf(weights)?.size ?? Infinity) <= MAX_SMALL_MODEL_BYTES;
  // The first file of a model in several parts says nothing of the whole.
  return isSmall && !/-\d+-of-\d+\.gguf$/i.test(weights)
    ? [{ name: 'preset', value: 'small', source: 'A default' }]
    : [];
}
