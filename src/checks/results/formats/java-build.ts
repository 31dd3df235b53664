// Reads what the XML reports of Maven and Gradle leave out: classes that did not compile, and tests that were not run
// again.
import { compileFailure, type TestOutputReader } from '../runner-runs.ts';
import type { TestResult } from '../types.ts';

/** Maven writes `[ERROR] File.java:[3,9] reason`, and Gradle `File.java:3: error: reason`. */
const COMPILE_ERROR = /^(?:\[ERROR\] )?\/.*\/src\/\w+\/java\/([\w/]+)\.java:(?:\[\d+,\d+\]|\d+: error:) (.*)/;
const TASK_NOT_RUN = /^> Task ((?::[\w-][\w.-]*)*):(\w*[tT]est) (?:UP-TO-DATE|FROM-CACHE)$/;

export function createJavaBuildReader(): TestOutputReader & { upToDateFolders: string[] } {
  const tests: TestResult[] = [];
  const upToDateFolders: string[] = [];
  return {
    upToDateFolders,
    read(line) {
      const [, path, reason] = COMPILE_ERROR.exec(line) ?? [];
      if (path) tests.push(compileFailure(path.replaceAll('/', '.'), 'javac', reason));
      const [, project, task] = TASK_NOT_RUN.exec(line) ?? [];
      if (task) upToDateFolders.push(`${project?.replaceAll(':', '/')}/build/test-results/${task}`.slice(1));
    },
    finish: () => ({ runs: tests.length ? [{ tests }] : [], unreadable: [] }),
  };
}
