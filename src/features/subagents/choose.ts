// Settling between helpers that were given the same task: by the check, and otherwise by a reviewer.

import type { ChildResult } from '../../core/children.ts';
import { textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { clip } from '../../util/text.ts';
import { checkWorktree, hasEditedCheck } from './check.ts';
import { gitOf, leaveGuardedOut, refresh } from './merge.ts';
import * as prompts from './prompts.ts';
import type { Helper, TeamContext } from './state.ts';

export type Entry = Helper & { result: ChildResult };

/** Of at least one entry. */
export async function choose(
  task: string,
  entries: Entry[],
  context: TeamContext,
): Promise<{ name: string; why: string }> {
  const passing = context.settings.verify ? await thoseThatPass(entries, context) : [];
  const left = passing.length ? passing : entries;
  const first = left[0]?.name ?? '';
  if (left.length === 1) return { name: first, why: passing.length ? 'by the check' : 'as the only one that finished' };

  const room = (await servicesOf(context.host).catalog.model()).window / left.length;
  const shown: string[] = [];
  for (const { result, place } of left) {
    const git = place && gitOf(context).at(place.folder);
    const patch = git && (await git.patch(place.base, await git.snapshot()));
    shown.push(clip([clip(result.answer, room / 2), patch].filter(Boolean).join('\n\n'), room));
  }
  const text = prompts.comparing(task, shown);
  const reply = await context.host.ask('review', {
    system: prompts.JUDGE,
    tools: [],
    messages: [{ role: 'user', text }],
  });
  const [, number] = /best\W{0,5}(\d)/i.exec('parts' in reply ? textOf(reply.parts) : '') ?? [];
  const best = left[Number(number) - 1];
  return best
    ? { name: best.name, why: 'by a reviewer' }
    : { name: first, why: 'as the first, since the reviewer named none' };
}

/** One that passes with the check as it was beats one that has edited the check. */
async function thoseThatPass(entries: Entry[], context: TeamContext): Promise<Entry[]> {
  const [asItWas, withEdits]: [Entry[], Entry[]] = [[], []];
  for (const entry of entries) {
    const { name, place } = entry;
    if (!place || (await refresh({ name, place }, context)).length) continue;
    await leaveGuardedOut(place, context);
    const git = gitOf(context).at(place.folder);
    const files = (await git.changesSince(place.base)).map(({ path }) => path);
    if ((await checkWorktree(place.folder, files, context)).passes)
      ((await hasEditedCheck(place, git, context)) ? withEdits : asItWas).push(entry);
  }
  return asItWas.length ? asItWas : withEdits;
}
