// Masking secrets in output that arrives in chunks. A secret may be split between two chunks, so the unfinished last
// line of each is held back until the next.

/** A line is held back only briefly: the command may be showing a prompt, and a crash should lose nothing. */
const HOLD_MS = 100;
const MAX_HELD_CHARS = 8000;
const MAX_CONTEXT_CHARS = 300;

export function createMaskingStream(
  mask: (text: string) => string,
  store: (bytes: Buffer) => void,
): { write(bytes: Uint8Array, onStored: () => void): void; flush(): void } {
  // Latin-1 maps each byte to one character and back. The masker knows each secret in that spelling too.
  let held = '';
  /** The end of what is already stored, unmasked. It may show that what follows is a secret, as `PASSWORD=` does. */
  let context = '';
  let timer: NodeJS.Timeout | undefined;

  function maskAndStore(text: string): void {
    if (!text) return;
    const before = context ? mask(context) : '';
    const whole = mask(context + text);
    // Skip the part of the masked text that was stored with the context.
    let stored = 0;
    while (stored < before.length && before[stored] === whole[stored]) stored++;
    context = trailingContext((context + text.slice(-MAX_HELD_CHARS)).slice(-MAX_HELD_CHARS));
    store(Buffer.from(whole.slice(stored), 'latin1'));
  }

  function flush(): void {
    clearTimeout(timer);
    const text = held;
    held = '';
    try {
      maskAndStore(text);
    } catch {} // The disk is full, which the next write or commit reports.
  }

  return {
    flush,
    write(bytes, onStored) {
      clearTimeout(timer);
      const text = held + Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
      const tail = text.slice(-MAX_HELD_CHARS);
      const lineEnd = Math.max(tail.lastIndexOf('\n'), tail.lastIndexOf('\r'));
      // If a line is too long to hold back, only its last word is held.
      const isTooLong = lineEnd < 0 && text.length > tail.length;
      held = tail.slice((isTooLong ? tail.lastIndexOf(' ') : lineEnd) + 1);
      maskAndStore(text.slice(0, text.length - held.length));
      onStored();
      if (!held) return;
      timer = setTimeout(() => {
        flush();
        onStored();
      }, HOLD_MS);
    },
  };
}

/** The context to keep: a private key that has begun and not ended, or else the last line. */
function trailingContext(tail: string): string {
  const openKey = tail.lastIndexOf('-----BEGIN ');
  if (openKey >= 0 && !tail.includes('-----END ', openKey)) return tail.slice(openKey);
  return tail.slice(tail.lastIndexOf('\n', tail.length - 2) + 1).slice(-MAX_CONTEXT_CHARS);
}
