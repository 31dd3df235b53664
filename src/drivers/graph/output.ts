// Holding a unit's output to its schema, its size and its sources.

import { faultOf, schemaCompiler } from '../../formats/json-schema.ts';
import type { Json } from '../../util/json.ts';
import { addressesIn, pageOf } from '../../util/sources.ts';
import { count } from '../../util/text.ts';
import type { Attempt } from './piece.ts';
import type { Outcome } from './state.ts';

export async function misfitOf(value: Json, { work: { schema } }: Attempt): Promise<string | undefined> {
  const validate = schema && (await schemaCompiler())(schema);
  const [error] = validate && !validate(value) ? (validate.errors ?? []) : [];
  const fault = error && faultOf(error);
  return fault && `the output does not fit the schema: ${[fault.path.join('.'), fault.message].join(' ').trim()}`;
}

/** Too few items are a failure, unless the node says what to do about missing data. */
export function shortfallOf(
  value: Json,
  { node, minItems = 0 }: Pick<Attempt['piece'], 'node' | 'minItems'>,
): Outcome['trouble'] {
  if (!Array.isArray(value) || value.length >= minItems) return undefined;
  const why = `it has ${count(value.length, 'item')}, and min_items asks for ${minItems}`;
  return { kind: node.fallback.on_missing_data ? 'missing_data' : 'failure', why };
}

/** How many of the `opened` pages the text cites. */
export const citedIn = (text: string, opened: ReadonlySet<string>): number =>
  addressesIn(text).filter((address) => opened.has(pageOf(address))).length;

const SAYS_IT_FAILED =
  /\bnot opened|\bcould not be (?:opened|reached|fetched)|\bun(?:reachable|available)|\b(?:is|was) down\b|\b(?:answered|returned|status|HTTP) [45]\d\d\b/i;

/** A text may name an address that it did not open, if the words up to the next address or sentence say so. */
export const unopenedIn = (text: string, opened: (page: string) => boolean): string[] => {
  const claims = text.split(/(?=https?:\/\/)|\n|\.\s/).filter((part) => !SAYS_IT_FAILED.test(part));
  return addressesIn(claims.join('\n')).filter((each) => !opened(pageOf(each)));
};
