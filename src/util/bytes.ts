// Amounts of memory or disk as people write them: 512MB, 4g.
import * as z from 'zod';

/** NaN if `text` is no size. A k is 1,024. */
export function bytesOf(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt])?i?b?$/i.exec(text) ?? [];
  return Math.round(Number(amount) * 1024 ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0));
}

export const byteSize = z.string().refine((text) => bytesOf(text) >= 1024, 'expected a size such as 512MB or 4GB');
