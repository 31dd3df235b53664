// Named sets of settings, for small models, and as baselines to measure the defaults against. A setting that the user gives overrides them.
import type { JsonObject } from '../util/json.ts';

/** What `--disable` accepts: the names of features, and of one tool. */
export const OPTIONAL_PARTS = [
  'blocked',
  'environment',
  'instructions',
  'job',
  'files',
  'search',
  'deferred-tools',
  'code-index',
  'plan',
  'recall',
  'hints',
  'stall',
  'compaction',
  'web',
  'browser',
  'made-tools',
  'skills',
  'mcp',
  'memory',
  'team',
] as const;

const PARTS_FOR_SMALL_MODELS = ['environment', 'instructions', 'files', 'stall', 'compaction'];
/** The preset `small` switches these off, besides what `--disable` names. */
export const TOO_MUCH_FOR_SMALL_MODELS = OPTIONAL_PARTS.filter((part) => !PARTS_FOR_SMALL_MODELS.includes(part));

export const PRESET_NAMES = ['swe-agent', 'minimal', 'small', 'full'] as const;

export const PRESETS: Record<(typeof PRESET_NAMES)[number], JsonObject> = {
  full: {},
  small: {
    toolDescriptions: {
      bash: 'Run one short shell command, such as ls, mv, rm or a test. To change code, use edit.',
      read: 'Show a file.',
      edit: 'Replace old_string by new_string in a file. Copy old_string from the file exactly.',
      write: 'Create a file, or replace all of its content.',
    },
  },
  'swe-agent': { readLines: 100, keepSteps: 5 },
  minimal: { disable: [...OPTIONAL_PARTS] },
};
