// Long-term memory in a run: what it is given at the start, and its vote at the end.

import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { isSubtask } from '../../core/children.ts';
import { message, notice } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { hasPassed } from '../../core/state.ts';
import { record } from '../../memory/ledger.ts';
import { type Memory, type MemorySettings, memorySettings, openMemory } from '../../memory/memory.ts';
import { vote } from '../../memory/save.ts';
import type { Place } from '../../memory/store.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { count, listed } from '../../util/text.ts';
import { residentFor } from './preload.ts';
import { PROMPT } from './prompts.ts';
import { initial, type MemoryState, recalled, reduce, saved } from './state.ts';
import { memoryTools } from './tools.ts';

export const memory = defineBuiltin<MemoryState, typeof memorySettings, { place: Omit<Place, 'folder' | 'mask'> }>({
  name: 'memory',
  settings: memorySettings,
  events: [recalled, saved],
  initial,
  reduce,

  pinned: (own) => own.text,

  report({ saved, lesson }) {
    const proposed = saved.filter((path) => path.startsWith('proposed/'));
    const kept = saved.filter((path) => !proposed.includes(path));
    const lines = [
      kept.length > 0 && `saved ${listed(kept, 4)}`,
      proposed.length > 0 &&
        `${count(proposed.length, 'note')} for all projects await your consent: longrein memory list`,
      lesson && `was given ${lesson}`,
    ].filter(Boolean);
    return lines.length ? { label: 'Memory', text: lines.join('\n'), value: { saved: [...saved], lesson } } : undefined;
  },
  open: ({ place }) => openMemoryFeature(place),
});

function openMemoryFeature(place: Omit<Place, 'folder' | 'mask'>): FeatureInstance<MemoryState, typeof memorySettings> {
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
    prompt: PROMPT,
    tools: memoryTools(open),

    async onStart(context) {
      const { own, run } = context;
      if (own.hasRecalled) return {};
      try {
        const { text, lesson, warnings } = open(context).exists()
          ? await residentFor(open(context), run.task, String(run.settings.verify ?? ''))
          : { text: '', lesson: undefined, warnings: [] };
        if (text && !isSubtask(run.terms)) open(context).catalogue().followSoon();
        return { events: [recalled({ lesson }), ...(text ? [message('memory', text)] : []), ...warnings.map(notice)] };
      } catch (error) {
        if (error instanceof UsageError) throw error;
        return { events: [notice(`The run goes on without what memory holds: ${messageOf(error)}`)] };
      }
    },

    async onClose(context, ending) {
      const { own, run } = context;
      const passed = hasPassed(run, ending);
      try {
        if (run.steps)
          record(place.home, {
            run: run.id,
            saves: own.saved.length,
            searches: own.searches,
            tokens: run.usage.input + run.usage.output,
            lesson: own.lesson,
            hasPassed: passed,
          });
        const isRetired = own.lesson && passed !== undefined && (await vote(open(context), own.lesson, run.id, passed));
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
