// Declares every command that runs.ts does not. program.ts loads this file only when it is needed.
import type { Command } from 'commander';
import { declareClusterCommands } from './cluster.ts';
import { declareEvalCommands } from './evals.ts';
import { declareExtensionCommands } from './extensions.ts';
import { declareMemoryCommands } from './memory.ts';
import { declareSetUpCommands } from './set-up.ts';

export function declareOtherCommands(program: Command): void {
  for (const declare of [
    declareEvalCommands,
    declareClusterCommands,
    declareExtensionCommands,
    declareMemoryCommands,
    declareSetUpCommands,
  ])
    declare(program);
}
