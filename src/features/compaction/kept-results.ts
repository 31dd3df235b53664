// Finds the tool results that the model asked to keep through a compaction.
import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import { oneLine } from '../../util/text.ts';
import { notKept } from './prompts.ts';
import { clipToTokens } from './token-count.ts';

type KeptCall = { ref: string; label: string; isRead: boolean; text?: string };

/**
 * Each name is a ref, or a part of a path or command, and stands for the latest call that it matches. A read of a file
 * is preferred to a later edit of it. The results come from the journal, since in the context they may be masked.
 */
export async function loadKeptResults(host: Host, names: readonly string[], maxTokens: number): Promise<string[]> {
  if (!names.length) return [];
  const callByName = new Map<string, KeptCall>();
  for await (const event of servicesOf(host).storage.history(0)) {
    if (event.type === 'tool.started') {
      const { ref, tool, input } = event;
      const subject = String(input.path ?? input.command ?? '');
      const isRead = tool === 'read';
      for (const name of names) {
        const isMatch = name === ref || (subject.includes(name) && (isRead || !callByName.get(name)?.isRead));
        if (isMatch) callByName.set(name, { ref, label: oneLine(`${tool} ${subject}`, 100), isRead });
      }
    } else if (event.type === 'tool.finished') {
      for (const call of callByName.values()) if (call.ref === event.ref) call.text = event.text;
    }
  }

  // Several names may stand for one call.
  const callByRef = new Map([...callByName.values()].map((call) => [call.ref, call]));
  const texts = [...callByRef.values()].map(
    ({ ref, label, text = '' }) => `${label} (${ref}) gave:\n${clipToTokens(text, maxTokens / callByRef.size)}`,
  );
  const missing = names.filter((name) => !callByName.has(name));
  return missing.length ? [...texts, notKept(missing)] : texts;
}
