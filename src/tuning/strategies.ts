// The four strategies, and classifying a task by its wording to suggest a strategy and tools.
import type { JsonObject } from '../util/json.ts';

export const STRATEGY_NAMES = ['conservative', 'aggressive', 'planning', 'exploratory'] as const;
export type Strategy = (typeof STRATEGY_NAMES)[number];

/** The settings that each strategy implies. The rest of its behaviour is in features/strategy. */
export const STRATEGIES: Record<Strategy, { about: string; settings: JsonObject }> = {
  conservative: { about: 'one change at a time, each checked', settings: {} },
  aggressive: { about: 'competing attempts, settled by the check', settings: { attempts: 3 } },
  planning: { about: 'a plan first', settings: { planFirst: true } },
  exploratory: { about: 'reading and a summary before any change', settings: {} },
};

const KIND_PATTERNS = {
  fix: /\b(?:fix|mend|repair|debug|bugs?|broken|crash\w*|fail\w*|wrong|regression|flaky)\b/i,
  refactor: /\b(?:refactor\w*|restructure|rename|extract|migrate|simplify|clean up|split|port)\b/i,
  feature: /\b(?:add|implement|build|create|write|support|make)\b/i,
  question:
    /^(?:what|why|how|where|which|who|is|are|does)\b|\b(?:explain|investigate|research|compare|summari[sz]e)\b/i,
};

export interface TaskClass {
  kind: keyof typeof KIND_PATTERNS | 'other';
  size: 'small' | 'large';
}

const LARGE_TASK = { words: 120, items: 4 };

/**
 * The earliest keyword in the task decides its kind. The keywords are English, so a task in another language is
 * `other`.
 */
export function classifyTask(task: string): TaskClass {
  const opening = task.slice(0, 4000).trim();
  const [first] = Object.entries(KIND_PATTERNS)
    .map(([kind, pattern]) => ({ kind: kind as TaskClass['kind'], at: opening.search(pattern) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at);
  const items = opening.match(/^[ \t]*(?:[-*]|\d+[.)]) /gm) ?? [];
  const isLarge = opening.split(/\s+/).length > LARGE_TASK.words || items.length >= LARGE_TASK.items;
  return { kind: first?.kind ?? 'other', size: isLarge ? 'large' : 'small' };
}

/** The strategy that the bandit's prior favours. */
export function suggestStrategy({ kind, size }: TaskClass): Strategy {
  if (kind === 'question') return 'exploratory';
  if (size === 'small' || kind === 'refactor') return 'conservative';
  return kind === 'fix' ? 'exploratory' : 'planning';
}

/** The deferred tools that such a task is likely to need. */
export function suggestTools({ kind, size }: TaskClass): string[] {
  if (kind === 'question') return ['code_search', 'fetch'];
  if (kind === 'refactor') return ['outline', 'symbol'];
  return size === 'large' ? ['code_search', 'outline'] : [];
}

export const describeTaskClass = ({ kind, size }: TaskClass): string => `${size} ${kind === 'other' ? 'task' : kind}`;
