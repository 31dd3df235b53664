// The final review: a model's opinion on the constraints that the harness cannot enforce. It is reported, and decides nothing.
import { isObject, jsonIn } from '../../core/json.ts';
import { textOf } from '../../core/model.ts';
import { addressesIn, pageOf } from '../../core/sources.ts';
import { oneLine } from '../../core/text.ts';
import { digestOf } from '../../workspace/text-file.ts';
import type { Shop } from './piece.ts';
import { reviewed, type Verdict } from './state.ts';
import { itemsOf } from './values.ts';
import * as words from './words.ts';

export async function review(answer: string, gaps: string[], shop: Shop): Promise<void> {
  const { graph, own, host, opened } = shop;
  const of = digestOf(answer);
  if (own.review?.of === of) return;
  const verdicts = graph.judged.length ? await verdictsOn(answer, gaps, shop) : [];
  const cited = addressesIn(answer).filter((address) => opened.has(pageOf(address))).length;
  await host.record(reviewed({ of, verdicts, cited }));
}

async function verdictsOn(answer: string, gaps: string[], { graph, host }: Shop): Promise<Verdict[]> {
  const text = words.reviewing(graph, gaps, answer, (await host.model()).window);
  const reply = await host.ask('review', { system: words.REVIEWER, tools: [], messages: [{ role: 'user', text }] });
  const entries = itemsOf(('parts' in reply && jsonIn(textOf(reply.parts))) || []);
  return graph.judged.map((constraint, index) => {
    const entry = entries.length === graph.judged.length ? entries[index] : undefined;
    return isObject(entry) && typeof entry.met === 'boolean'
      ? { constraint, isMet: entry.met, why: oneLine(String(entry.why ?? ''), 200) }
      : { constraint };
  });
}
