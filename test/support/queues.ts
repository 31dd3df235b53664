// Running a queue in this process, and reading what it has left.
import { scriptedModel } from '../../src/testing.ts';
import { cast, job } from './jobs.ts';
import { checkout } from './worktrees.ts';

export const ACCEPT = () => 'VERDICT: accept';

/** `list` is the text of the list, and the other arguments are those of `checkout`. */
export function queueOf(list, files = {}, ignored = {}) {
  const work = checkout({ tasks: list, ...files }, ignored);

  function describe({ report, requests }) {
    const { tasks } = report.findings.queue;
    const byName = Object.fromEntries(tasks.map((task) => [task.name, task]));
    return {
      report,
      requests,
      tasks: byName,
      outcomes: tasks.map(({ name, outcome }) => `${name} ${outcome}`),
      /** The files that a task's branch changes. */
      changedBy: (name) => work.sh(`git diff --name-only HEAD ${byName[name].branch} | xargs`).trim(),
      subjectsOf: (name) => work.sh(`git log --format=%s HEAD..${byName[name].branch}`).trim().split('\n'),
    };
  }
  const scriptOf = (parts) => (typeof parts === 'function' ? parts : cast(parts, ACCEPT));

  return {
    ...work,
    /** `parts` are those of `cast`, or a whole script. */
    start: async (parts, settings = {}) =>
      describe(await job('queue', work, scriptOf(parts), { concurrency: 1, ...settings })),
    async goOn(parts, options = {}) {
      const model = scriptedModel(scriptOf(parts));
      return describe({ ...(await work.resume([], { model, ...options })), requests: model.requests });
    },
    worktrees: () => work.sh('git worktree list').trim().split('\n').length - 1,
  };
}
