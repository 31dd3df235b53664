// Makes a task of a SWE-bench instance. The benchmark's own harness grades the resulting patch.
import * as z from 'zod';
import { runProgram } from '../../../workspace/process/run-program.ts';
import { DEFAULT_TASK_TIMEOUT_MS, type EvalTask } from '../task.ts';

/** The patch, the tests and the hints are left out, so that they cannot reach the agent. */
export const sweBenchInstance = z.object({
  instance_id: z.string().min(1),
  repo: z.string().regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'expected OWNER/NAME'),
  base_commit: z.string().regex(/^[\da-f]{40}$/i, "expected a commit's whole id"),
  problem_statement: z.string().trim().min(1),
});

/** `repositories` is the URL or directory under which OWNER/NAME is found. */
export function createSweBenchTask(instance: z.infer<typeof sweBenchInstance>, repositories: string): EvalTask {
  const { instance_id, repo, base_commit: commit, problem_statement: issue } = instance;
  return {
    name: instance_id,
    group: instance_id,
    isHeldOut: true,
    instruction: `Resolve this issue in the repository ${repo}, which is the workspace. Its dependencies may not be installed.\n\n${issue}`,
    timeoutMs: DEFAULT_TASK_TIMEOUT_MS,
    hidden: repositories.startsWith('/') ? [repositories] : [],

    // Only the base commit is fetched, because later ones contain the fix.
    async fillWorkspace(cwd, { workspace: { env }, signal }) {
      for (const args of [
        ['init', '-q'],
        ['fetch', '-q', '--depth=1', '--', `${repositories}/${repo}`, commit],
        ['checkout', '-q', '-b', 'main', 'FETCH_HEAD'],
      ])
        await runProgram(['git', ...args], { cwd, env, signal });
    },

    prediction: {
      command: `git add -A && git diff --cached --binary --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ ${commit}`,
      format: (patch, model) => ({ instance_id, model_name_or_path: model, model_patch: patch }),
    },
  };
}
