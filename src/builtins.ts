// Everything that ships with Longrein: the features, in the order in which their hooks run and their prompts stand, and the drivers.
// To add a feature or a kind of job, write its folder under features/ or drivers/, and list it here.
import { acp } from './drivers/acp/index.ts';
import { agent } from './drivers/agent/index.ts';
import { command } from './drivers/command/index.ts';
import { evaluation } from './drivers/eval/index.ts';
import { evolution } from './drivers/evolve/index.ts';
import { graph } from './drivers/graph/index.ts';
import { merge } from './drivers/merge/index.ts';
import { project } from './drivers/project/index.ts';
import { queue } from './drivers/queue/index.ts';
import { blocked } from './features/blocked/index.ts';
import { budget } from './features/budget/index.ts';
import { protect } from './features/check/protect/index.ts';
import { reviews } from './features/check/reviews/index.ts';
import { setup } from './features/check/setup/index.ts';
import { verify } from './features/check/verify/index.ts';
import { compaction } from './features/compaction/index.ts';
import { environment } from './features/environment/index.ts';
import { gitGuard } from './features/git-guard/index.ts';
import { hints } from './features/hints/index.ts';
import { hooks, promptHooks } from './features/hooks/index.ts';
import { instructions } from './features/instructions/index.ts';
import { mcp } from './features/mcp/index.ts';
import { memory } from './features/memory/index.ts';
import { network } from './features/network/index.ts';
import { permissions } from './features/permissions/index.ts';
import { plan } from './features/plan/index.ts';
import { queuedTask } from './features/queued-task/index.ts';
import { recall } from './features/recall/index.ts';
import { resumeNote } from './features/resume-note/index.ts';
import { retry } from './features/retry/index.ts';
import { scriptTools } from './features/script-tools/index.ts';
import { secrets } from './features/secrets/index.ts';
import { skills } from './features/skills/index.ts';
import { smallModel } from './features/small-model/index.ts';
import { stall } from './features/stall/index.ts';
import { startApp } from './features/start-app/index.ts';
import { steering } from './features/steering/index.ts';
import { strategy } from './features/strategy/index.ts';
import { outcomes } from './features/strategy/outcomes.ts';
import { assignment } from './features/subagents/assignment.ts';
import { team } from './features/subagents/index.ts';
import { systemPrompt } from './features/system-prompt/index.ts';
import { toolRetry } from './features/tool-retry/index.ts';
import { undo } from './features/undo/index.ts';
import { worktree } from './features/worktree/index.ts';
import type { Builtins } from './runtime/contracts.ts';
import { browser } from './tools/browser/index.ts';
import { codeIndex } from './tools/code-index/index.ts';
import { deferredTools } from './tools/deferred.ts';
import { files } from './tools/files/index.ts';
import { search } from './tools/search/index.ts';
import { shell } from './tools/shell/index.ts';
import { web } from './tools/web/index.ts';

export const BUILTINS: Builtins = {
  drivers: [agent, acp, graph, project, queue, merge, command, evaluation, evolution],

  // The features of plugins and of the library's caller run after this list, and before `afterUsers`.
  beforeUsers: [
    systemPrompt,
    blocked,
    // Before anything that takes time, so that its deadline covers that too.
    budget,
    resumeNote,
    secrets,
    // Before permissions, which tells the model what the sandbox can reach.
    network,
    // Before permissions, so that a plugin's hook can ask for a call to be approved.
    hooks,
    permissions,
    // Before the last snapshot and a worktree's commit, so that neither holds what the guard removes.
    gitGuard,
    undo,
    environment,
    instructions,
    memory,
    shell,
    files,
    search,
    deferredTools,
    codeIndex,
    plan,
    strategy,
    outcomes,
    recall,
    hints,
    stall,
    web,
    browser,
    toolRetry,
    team,
    // Last, since its prompt takes the place of those before it.
    smallModel,
  ],

  // These keep their prompt sections when a plugin replaces the system prompt.
  afterUsers: [
    scriptTools,
    retry,
    protect,
    setup,
    verify,
    reviews,
    startApp,
    assignment,
    worktree,
    queuedTask,
    // Late, so that a message that was sent during a wait or a check is not left behind.
    steering,
    // After steering, which brings the user's later messages.
    promptHooks,
    skills,
    mcp,
    // Last, when all that the next request holds is known.
    compaction,
  ],

  // A driver other than `agent` gets only the features in the groups that it names.
  groups: {
    limits: [budget],
    permissions: [network, permissions],
    'git-guard': [gitGuard],
    undo: [gitGuard, undo, worktree, queuedTask],
    'read-tools': [files, search, web, toolRetry],
    check: [protect, setup, verify, reviews],
    messages: [resumeNote, steering],
    assignment: [assignment],
  },
};
