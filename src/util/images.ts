// Recognizes the image formats that every provider accepts.

/** This is five megabytes in base64, which is the lowest limit among the providers. */
export const MAX_IMAGE_BYTES = 3.75e6;

const SIGNATURES = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
};

export const detectImageType = (bytes: Buffer): string | undefined =>
  Object.entries(SIGNATURES).find(([, signature]) => signature.test(bytes.toString('latin1', 0, 12)))?.[0];
