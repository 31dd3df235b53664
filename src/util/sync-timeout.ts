// Puts a time limit on synchronous work, such as an untrusted regular expression.
import { createContext, Script } from 'node:vm';

let runner: { context: { work?(): unknown }; script: Script } | undefined;

/** Returns undefined if `work` takes longer than `ms`. */
export function runWithTimeout<T>(ms: number, work: () => T): T | undefined {
  runner ??= { context: createContext({}), script: new Script('work()') };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: ms });
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}
