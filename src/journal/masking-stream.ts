// Masking output that comes in pieces. A secret may be split between two, so the last word of a piece waits for the next.

/** It does not wait long: the command may be showing a prompt, and a crash should lose nothing. */
const HOLD_MS = 100;
const LONGEST_HELD = 8000;

export function maskingStream(
  mask: (text: string) => string,
  store: (bytes: Buffer) => void,
): { write(bytes: Uint8Array, onStored: () => void): void; flush(): void } {
  // Latin-1 maps each byte to one character and back, and secrets are ASCII.
  let held = '';
  let timer: NodeJS.Timeout | undefined;
  const put = (text: string): void => void (text && store(Buffer.from(mask(text), 'latin1')));

  function flush(): void {
    clearTimeout(timer);
    const text = held;
    held = '';
    try {
      put(text);
    } catch {} // The disk is full, which the next write or commit reports.
  }

  return {
    flush,
    write(bytes, onStored) {
      clearTimeout(timer);
      const text = held + Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
      const tail = text.slice(-LONGEST_HELD);
      const openKey = tail.lastIndexOf('-----BEGIN ');
      const start =
        openKey >= 0 && !tail.includes('-----END ', openKey)
          ? openKey
          : Math.max(tail.lastIndexOf('\n'), tail.lastIndexOf(' ')) + 1;
      held = tail.slice(start);
      put(text.slice(0, text.length - held.length));
      onStored();
      if (!held) return;
      timer = setTimeout(() => {
        flush();
        onStored();
      }, HOLD_MS);
    },
  };
}
