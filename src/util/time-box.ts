// Puts a time limit on synchronous work, such as an untrusted regular expression.
import { createContext, Script } from 'node:vm';

let box: { context: { work?(): unknown }; script: Script } | undefined;

/** Returns undefined if `work` takes longer than `ms`. */
export function withinTime<T>(ms: number, work: () => T): T | undefined {
  box ??= { context: createContext({}), script: new Script('work()') };
  box.context.work = work;
  try {
    return box.script.runInContext(box.context, { timeout: ms });
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}
