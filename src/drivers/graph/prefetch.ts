// Loads the pages and files that an action lists under `prefetch`, before its run starts.
import { digestOf } from '../../workspace/files/text-file.ts';
import type { GraphContext } from './context.ts';
import type { ObservedCall } from './footprint.ts';
import { formatValue } from './values.ts';
import type { WorkItemAttempt } from './work-item.ts';

export type PrefetchedSource = ObservedCall & { source: string };

const isUrl = (source: string): boolean => /^https?:/.test(source);

/** A URL that all the items of a foreach share is fetched once. Files are always read, since nodes may write them. */
export function prefetch(
  { work, workItem }: WorkItemAttempt,
  { host, sharedFetches }: GraphContext,
): Promise<PrefetchedSource[]> {
  const { item = '' } = workItem;
  async function loadSource(pattern: string): Promise<PrefetchedSource> {
    const itemText = isUrl(pattern) ? encodeURIComponent(formatValue(item)) : formatValue(item);
    const source = pattern.replace(/\$ITEM\b|\$\{ITEM\}/g, () => itemText);
    const ref = `p${digestOf(source)}`;
    if (!isUrl(source)) {
      const result = await host.call(ref, 'read', { path: source });
      return { source, tool: 'read', input: { path: source }, result };
    }
    const fetching = sharedFetches.get(source) ?? host.call(ref, 'fetch', { url: source });
    if (source === pattern) sharedFetches.set(source, fetching);
    return { source, tool: 'fetch', input: { url: source }, result: await fetching };
  }
  return Promise.all((work.prefetch ?? []).map(loadSource));
}
