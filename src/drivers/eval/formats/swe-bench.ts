// SWE-bench: an instance in, and a prediction out for the benchmark's own harness to judge.
import * as z from 'zod';
import { runProgram } from '../../../workspace/process/run-program.ts';
import { DEFAULT_TASK_MS, type Task } from '../task.ts';

/** The patch, the tests and the hints are never read. */
export const sweInstance = z.object({
  instance_id: z.string().min(1),
  repo: z.string().regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'expected OWNER/NAME'),
  base_commit: z.string().regex(/^[\da-f]{40}$/i, "expected a commit's whole id"),
  problem_statement: z.string().trim().min(1),
});

/** `repositories` is the URL or folder that OWNER/NAME is found under. */
export function sweTask(instance: z.infer<typeof sweInstance>, repositories: string): Task {
  const { instance_id, repo, base_commit: commit, problem_statement: issue } = instance;
  return {
    name: instance_id,
    group: instance_id,
    isHeldOut: true,
    instruction: `Resolve this issue in the repository ${repo}, which is the workspace. Its dependencies may not be installed.\n\n${issue}`,
    timeoutMs: DEFAULT_TASK_MS,
    hidden: repositories.startsWith('/') ? [repositories] : [],

    // That commit alone: the later ones hold the fix.
    async fill(cwd, { workspace: { env }, signal }) {
      for (const args of [
        ['init', '-q'],
        ['fetch', '-q', '--depth=1', '--', `${repositories}/${repo}`, commit],
        ['checkout', '-q', '-b', 'main', 'FETCH_HEAD'],
      ])
        await runProgram(['git', ...args], { cwd, env, signal });
    },

    prediction: {
      command: `git add -A && git diff --cached --binary --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ ${commit}`,
      of: (patch, model) => ({ instance_id, model_name_or_path: model, model_patch: patch }),
    },
  };
}
