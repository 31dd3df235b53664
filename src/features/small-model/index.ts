// Makes up for the habits of a small model: it edits without reading, copies line numbers, and says that it is done
// before it has begun. The preset `small` switches this on.
import * as z from 'zod';
import { isSubtask } from '../../core/children.ts';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import { readNamedFiles } from './named-files.ts';
import * as prompts from './prompts.ts';

const sentBack = defineEvent('small-model/sent-back', z.object({}));
const filesRead = defineEvent('small-model/files-read', z.object({}));

interface SmallModelState {
  hasReadFiles?: boolean;
  /** These three count from the user's last message. */
  hasChangedFiles?: boolean;
  wasSentBack?: boolean;
  hasLastCallFailed?: boolean;
}

export const smallModel = defineFeature<SmallModelState>({
  name: 'small-model',
  prompt: prompts.SYSTEM_PROMPT,
  replacesPrompt: true,
  events: [sentBack, filesRead],
  initial: {},

  reduce(own, event) {
    if (filesRead.is(event)) return { ...own, hasReadFiles: true };
    if (sentBack.is(event)) return { ...own, wasSentBack: true };
    if (event.type === 'message' && event.from === 'user') return { hasReadFiles: own.hasReadFiles };
    if (event.type === 'files.changed' && event.files.length) return { ...own, hasChangedFiles: true };
    return event.type === 'tool.finished' ? { ...own, hasLastCallFailed: event.status !== 'ok' } : own;
  },

  async beforeModel({ own, run, host }) {
    // An `ask` rule would pause the run for a file that the model may never need.
    if (own.hasReadFiles || run.steps > 0 || run.settings.ask) return {};
    return { events: [filesRead({}), ...(await readNamedFiles(run.task, host))] };
  },

  /** A small model would copy the line numbers into the file. */
  async aroundTool(_, { tool }, run) {
    const result = await run();
    return tool.target === 'path' ? { ...result, text: result.text.replace(/^ *\d+\t/gm, '') } : result;
  },

  beforeEnd({ own, run }) {
    // A subtask may only be a question, and takes no snapshots that would show its changes.
    const mayOnlyAnswer = run.isAttended || isSubtask(run.terms) || run.settings.permission === 'read-only';
    if (own.wasSentBack || own.hasChangedFiles || mayOnlyAnswer) return {};
    const text = own.hasLastCallFailed ? prompts.LAST_CALL_FAILED : prompts.NOTHING_CHANGED;
    return { events: [sentBack({}), message('small-model', text)] };
  },
});
