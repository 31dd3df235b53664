// The feature that provides the `read`, `edit` and `write` tools, and tracks what the model has seen of each file.

import { rm } from 'node:fs/promises';
import * as z from 'zod';
import { filesDropped } from '../../core/dropped-files.ts';
import { defineFeature } from '../../core/feature.ts';
import { openCalls } from '../../core/state.ts';
import { resolveWriteTarget, tempPathFor } from '../../workspace/files/text-file.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { editTool } from './edit.ts';
import { readTool } from './read.ts';
import { addSeenPage, changeRefused, type FilesState, fileSeen } from './state.ts';
import { writeTool } from './write.ts';

const settings = {
  readLines: z
    .int()
    .positive()
    .default(400)
    .meta({ placeholder: 'N', description: 'the lines that read shows at a time' }),
};

export const files = defineFeature<FilesState, typeof settings>({
  name: 'files',
  settings,
  tools: [readTool, editTool, writeTool],
  events: [fileSeen, changeRefused],
  initial: { seenFiles: {} },

  reduce(own, event) {
    if (fileSeen.is(event)) {
      const { path, lines, ...seenFile } = event.data;
      own.seenFiles[path] = lines ? addSeenPage(own.seenFiles[path], seenFile.digest, lines) : seenFile;
    }
    for (const { path } of filesDropped.is(event) ? event.data : []) {
      const seenFile = own.seenFiles[path];
      if (seenFile) own.seenFiles[path] = { digest: seenFile.digest, unreadFrom: 1, isOutOfView: true };
    }
    if (changeRefused.is(event)) own.refusedChange = event.data.change;
    return own;
  },

  /** Deletes the temporary file that a crash in the middle of a write leaves beside the unchanged original. */
  async onStart({ run, host }) {
    for (const { started } of openCalls(run)) {
      if (started?.tool !== editTool.name && started?.tool !== writeTool.name) continue;
      const target = resolveWriteTarget(resolveHostPath(host.workspace, String(started.input.path)));
      await target.then((path) => rm(tempPathFor(path))).catch(() => {});
    }
  },
});
