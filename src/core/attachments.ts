// What the user sends along with a message, such as a file or the output of a command, and the events that deliver it.
import { type NewEvent, notice } from './events.ts';
import type { Outputs } from './journal.ts';
import type { StoredImage } from './model.ts';

export interface Attachment {
  /** Completes "Attached …", for the user. */
  label: string;
  /** For the model, with its secrets masked. */
  text: string;
  image?: { data: Uint8Array; mediaType: string };
}

/** An attachment whose picture is among the run's outputs. */
export type StoredAttachment = Omit<Attachment, 'image'> & { images?: StoredImage[] };

/** `prefix` keeps the refs of one message's pictures apart from another's. */
export function saveAttachments(
  attachments: Attachment[],
  outputs: Outputs,
  prefix: string,
): Promise<StoredAttachment[]> {
  return Promise.all(
    attachments.map(async ({ image, ...attachment }, index) => {
      if (!image) return attachment;
      const ref = `${prefix}-attachment${index + 1}`;
      await outputs.save(ref, image.data);
      return { ...attachment, images: [{ ref, mediaType: image.mediaType }] };
    }),
  );
}

export const attachmentEvents = (attachments: StoredAttachment[] = []): NewEvent[] =>
  attachments.flatMap(({ label, text, images }) => [
    // What follows the note's closing tag would read as the user's own words.
    {
      type: 'message',
      from: 'attachment',
      text: text.replace(/<(?=\/attachment)/gi, '<\\'),
      ...(images && { images }),
    },
    notice(`Attached ${label}.`),
  ]);
