// The pictures that the user attaches to a task or a message. They are kept among the run's outputs.
import { type NewEvent, notice } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import type { StoredImage } from '../core/model.ts';
import { UsageError } from '../util/errors.ts';
import { formatBytes } from '../util/text.ts';
import type { AttachedImage } from './contracts.ts';

/** Only the model loop shows a message to a model, and a cluster's workers cannot read this machine's outputs. */
export function checkAttachments(
  images: AttachedImage[] | undefined,
  { usesModelLoop, isLocal }: { usesModelLoop: boolean; isLocal: boolean },
): void {
  if (!images?.length || (usesModelLoop && isLocal)) return;
  throw new UsageError(
    `A picture cannot be attached to ${isLocal ? 'this kind of job' : 'a run on a cluster'}. Put it in the workspace, and name it in the text: the model can read it there.`,
  );
}

/** `seq` is the number of the run's last event so far, which keeps the refs of its messages apart. */
export async function storeAttachments(
  attached: AttachedImage[] = [],
  outputs: Outputs,
  seq: number,
): Promise<{ images?: StoredImage[]; notices: NewEvent[] }> {
  const images: StoredImage[] = [];
  for (const { data, mediaType } of attached) {
    const ref = `m${seq + 1}-image${images.length + 1}`;
    await outputs.save(ref, data);
    images.push({ ref, mediaType });
  }
  const notices = attached.map(({ name, data }) => notice(`Attached ${name} (${formatBytes(data.length)}).`));
  return { images: images.length ? images : undefined, notices };
}
