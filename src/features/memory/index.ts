// The `memory` feature: gives a run its notes at the start, and records at the end whether the lesson that it received
// helped.

import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { isSubtask } from '../../core/children.ts';
import { message, notice } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { hasPassed } from '../../core/state.ts';
import { recordMemoryUse } from '../../memory/ledger.ts';
import { type Memory, type MemorySettings, memorySettings, openMemory } from '../../memory/memory.ts';
import { voteOnLesson } from '../../memory/save.ts';
import type { MemoryLocation } from '../../memory/store.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { formatList, pluralize } from '../../util/text.ts';
import { loadPreload } from './preload.ts';
import { MEMORY_PROMPT } from './prompts.ts';
import { initial, type MemoryState, recalled, reduce, saved } from './state.ts';
import { createMemoryTools } from './tools.ts';

export const memory = defineBuiltin<
  MemoryState,
  typeof memorySettings,
  { place: Omit<MemoryLocation, 'folder' | 'mask'> }
>({
  name: 'memory',
  settings: memorySettings,
  events: [recalled, saved],
  initial,
  reduce,

  pinned: (own) => own.text,

  report({ saved, lesson }) {
    const proposed = saved.filter((path) => path.startsWith('proposed/'));
    const kept = saved.filter((path) => !proposed.includes(path));
    const lines: string[] = [];
    if (kept.length) lines.push(`saved ${formatList(kept, 4)}`);
    if (proposed.length)
      lines.push(`${pluralize(proposed.length, 'note')} for all projects await your consent: longrein memory list`);
    if (lesson) lines.push(`was given ${lesson}`);
    return lines.length ? { label: 'Memory', text: lines.join('\n'), value: { saved: [...saved], lesson } } : undefined;
  },
  open: ({ place }) => openMemoryFeature(place),
});

function openMemoryFeature(
  place: Omit<MemoryLocation, 'folder' | 'mask'>,
): FeatureInstance<MemoryState, typeof memorySettings> {
  let opened: Memory | undefined;
  function open({ host, settings }: HookContext<MemoryState, object>): Memory {
    opened ??= openMemory(
      { ...place, folder: host.workspace.root, mask: servicesOf(host).storage.mask },
      settings as MemorySettings,
      servicesOf(host).http,
    );
    return opened;
  }

  return {
    prompt: MEMORY_PROMPT,
    tools: createMemoryTools(open),

    async onStart(context) {
      const { own, run } = context;
      if (own.hasRecalled) return {};
      try {
        const { text, lesson, warnings } = open(context).exists()
          ? await loadPreload(open(context), run.task, String(run.settings.verify ?? ''))
          : { text: '', lesson: undefined, warnings: [] };
        if (text && !isSubtask(run.terms)) open(context).searchIndex().syncInBackground();
        const events = [recalled({ lesson })];
        if (text) events.push(message('memory', text));
        return { events: [...events, ...warnings.map(notice)] };
      } catch (error) {
        if (error instanceof UsageError) throw error;
        return { events: [notice(`The run goes on without what memory holds: ${messageOf(error)}`)] };
      }
    },

    async onClose(context, outcome) {
      const { own, run } = context;
      const passed = hasPassed(run, outcome);
      try {
        if (run.steps)
          recordMemoryUse(place.home, {
            run: run.id,
            saves: own.saved.length,
            searches: own.searches,
            tokens: run.usage.input + run.usage.output,
            lesson: own.lesson,
            hasPassed: passed,
          });
        if (!own.lesson || passed === undefined) return {};
        const isRetired = await voteOnLesson(open(context), own.lesson, run.id, passed);
        return {
          events: isRetired ? [notice(`${own.lesson} is retired: the runs that were given it keep failing.`)] : [],
        };
      } catch (error) {
        return { events: [notice(`Memory could not be updated: ${messageOf(error)}`)] };
      } finally {
        opened?.close();
      }
    },
  };
}
