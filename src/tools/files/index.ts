// The file tools.
import { rm } from 'node:fs/promises';
import * as z from 'zod';
import { defineFeature } from '../../core/feature.ts';
import { openCalls } from '../../core/state.ts';
import { locate } from '../../util/paths.ts';
import { draftOf, realTarget } from '../../workspace/files/text-file.ts';
import { edit } from './edit.ts';
import { afterPage, type Known, refused, seen } from './known.ts';
import { read } from './read.ts';
import { write } from './write.ts';

const settings = {
  readLines: z
    .int()
    .positive()
    .default(400)
    .meta({ placeholder: 'N', description: 'the lines that read shows at a time' }),
};

export const files = defineFeature<Known, typeof settings>({
  name: 'files',
  settings,
  tools: [read, edit, write],
  events: [seen, refused],
  initial: { sights: {} },

  reduce(own, event) {
    if (seen.is(event)) {
      const { path, lines, ...sight } = event.data;
      own.sights[path] = lines ? afterPage(own.sights[path], sight.digest, lines) : sight;
    }
    if (refused.is(event)) own.refused = event.data.change;
    return own;
  },

  /** A crash in the middle of a write leaves the old file, and a draft beside it. */
  async onStart({ run, host }) {
    for (const { started } of openCalls(run)) {
      if (started?.tool !== edit.name && started?.tool !== write.name) continue;
      const target = realTarget(locate(host.workspace, String(started.input.path)));
      await target.then((path) => rm(draftOf(path))).catch(() => {});
    }
  },
});
