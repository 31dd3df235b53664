// The `shell` feature: provides `bash` and `job`, and tells the model about ended jobs and the shell's state after a
// resume.

import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent } from '../../core/events.ts';
import type { HookContext, HookResult } from '../../core/feature.ts';
import { offersTool } from '../../core/services.ts';
import { describeEnd } from '../../core/workspace.ts';
import { formatList } from '../../util/text.ts';
import { createBashTool } from './bash.ts';
import { createJobTool } from './job.ts';
import {
  directoryChanged,
  jobEnded,
  jobRead,
  jobStarted,
  type LiveJobs,
  reduce,
  type ShellState,
  variablesExported,
} from './state.ts';
import { createShellVariables } from './variables.ts';

export const shell = defineBuiltin<ShellState>({
  name: 'shell',
  events: [directoryChanged, variablesExported, jobStarted, jobRead, jobEnded],
  initial: { jobs: {} },
  reduce,
  scope: 'session',
  open: openShell,
});

function openShell(): FeatureInstance<ShellState> {
  const live: LiveJobs = new Map();
  const variables = createShellVariables();

  /**
   * Tells the model which of its exported variables are gone. Secret ones do not survive a resume, and none survives a
   * fork or a move to another machine.
   */
  function reportLostVariables({ own, run, host }: HookContext<ShellState>): NewEvent[] {
    if (!own.variables || run.answer !== undefined) return [];
    const names = variables.names(host);
    const lost = own.variables.filter((name) => !names.includes(name));
    if (!lost.length) return [];
    const text = `bash no longer has what you set for ${formatList(lost, 20)}. Export again what you need.`;
    return [variablesExported({ names }), message('shell', text)];
  }

  /**
   * Tells the model which jobs have ended since it was last told, either by themselves or with an earlier process of
   * the run.
   */
  function reportEndedJobs({ own: { jobs }, host }: HookContext<ShellState>): HookResult {
    const events = Object.entries(jobs).flatMap(([id, { command, ended }]) => {
      const end = live.get(id)?.end;
      if (ended || (live.has(id) && !end)) return [];
      const how = end ? describeEnd(end) : 'stopped with the run';
      return [
        jobEnded({ id, how }),
        message(
          'shell',
          `Job ${id} (${command}) has ended: ${how}.${offersTool(host, 'job') ? ' The job tool gives its output.' : ''}`,
        ),
      ];
    });
    return { events };
  }

  return {
    tools: [createBashTool(live, variables), createJobTool(live)],
    onStart(context) {
      const { own, run } = context;
      const mustTellDirectory = own.folder && own.folder !== run.folder && run.answer === undefined;
      const directoryNote = mustTellDirectory ? [message('shell', `bash is still in ${own.folder}.`)] : [];
      return { events: [...directoryNote, ...reportLostVariables(context)] };
    },
    beforeModel: reportEndedJobs,
  };
}
