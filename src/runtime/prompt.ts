// Building the system prompt from the features' sections.
import type { Feature } from '../core/feature.ts';
import type { RunSettings } from '../settings/settings.ts';
import { OPTIONAL_PARTS } from '../tuning/presets.ts';

/**
 * The setting `prompts` replaces a section by its feature's name, and adds sections of other names. The section of a
 * feature that is switched off stays out.
 */
export function buildSystemPrompt(features: readonly Feature[], { prompts = {} }: RunSettings): string {
  const sections = promptSections(features);
  const added = Object.keys(prompts).filter(
    (name) => !(name in sections) && !OPTIONAL_PARTS.some((each) => each === name),
  );
  return [...Object.keys(sections), ...added]
    .map((name) => prompts[name] ?? sections[name])
    .filter(Boolean)
    .join('\n\n');
}

/** By feature name, from the last feature that replaces the prompt on. */
export function promptSections(features: readonly Feature[]): Record<string, string> {
  const lastReplacing = features.findLastIndex(({ replacesPrompt }) => replacesPrompt);
  const inUse = features.slice(Math.max(0, lastReplacing));
  return Object.fromEntries(inUse.flatMap(({ name, prompt }) => (prompt ? [[name, prompt]] : [])));
}
