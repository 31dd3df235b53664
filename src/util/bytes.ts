// Parses amounts of memory or disk space as people write them: 512MB, 4g.
import * as z from 'zod';

/** NaN if `text` is not a size. The units are powers of 1,024. */
export function parseByteSize(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt])?i?b?$/i.exec(text) ?? [];
  const exponent = unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0;
  return Math.round(Number(amount) * 1024 ** exponent);
}

export const byteSizeSchema = z
  .string()
  .refine((text) => parseByteSize(text) >= 1024, 'expected a size such as 512MB or 4GB');
