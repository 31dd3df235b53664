// `--image` has two meanings: a picture to attach to the task, and Docker's image. This tells them apart.
import { basename } from 'node:path';
import { readUserFileBytes } from '../formats/user-files.ts';
import type { AttachedImage } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { detectImageType, MAX_IMAGE_BYTES } from '../util/images.ts';
import { statOf } from '../util/paths.ts';

/** A picture's ending, without the colon of a Docker tag before it, or the start of a path that no Docker name has. */
const PICTURE_NAME = /^[^:]*\.(?:png|jpe?g|gif|webp|avif|bmp|heic|svg|tiff?|pdf)$|^[./~]/i;

function namesPicture(value: string): boolean {
  if (PICTURE_NAME.test(value)) return true;
  const stats = statOf(value);
  if (!stats?.isFile()) return false;
  // A script may have the name of a Docker image, as `node` has.
  return (
    /\s/.test(value) ||
    (stats.size <= MAX_IMAGE_BYTES && Boolean(detectImageType(readUserFileBytes(value, MAX_IMAGE_BYTES))))
  );
}

export const picturePathsIn = (values: string[] = []): string[] => values.filter(namesPicture);

export const dockerImageIn = (values: string[] = []): string | undefined =>
  values.findLast((value) => !namesPicture(value));

export function readPicture(path: string): AttachedImage {
  const data = readUserFileBytes(path, MAX_IMAGE_BYTES);
  const mediaType = detectImageType(data);
  if (!mediaType)
    throw new UsageError(`--image ${path}: this is no PNG, JPEG, GIF or WebP. Convert it to one of them.`);
  return { name: basename(path), data, mediaType };
}
