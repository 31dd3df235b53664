// The commands that are not about one run.
import type { Command } from 'commander';
import { declareCluster } from './cluster.ts';
import { declareEvals } from './evals.ts';
import { declareExtensions } from './extensions.ts';
import { declareMemory } from './memory.ts';
import { declareSetUp } from './set-up.ts';

export function declareOthers(program: Command): void {
  for (const declare of [declareEvals, declareCluster, declareExtensions, declareMemory, declareSetUp])
    declare(program);
}
