// Validates a work item's output: its schema, its number of items and its citations.

import { loadSchemaCompiler, toSchemaIssue } from '../../formats/json-schema.ts';
import type { Json } from '../../util/json.ts';
import { pluralize } from '../../util/text.ts';
import { extractUrls, normalizePageUrl } from '../../util/urls.ts';
import type { AttemptOutcome } from './state.ts';
import type { WorkItem, WorkItemAttempt } from './work-item.ts';

export async function findSchemaError(value: Json, { work: { schema } }: WorkItemAttempt): Promise<string | undefined> {
  if (!schema) return undefined;
  const compile = await loadSchemaCompiler();
  const validate = compile(schema);
  const error = validate(value) ? undefined : validate.errors?.[0];
  if (!error) return undefined;
  const { path, message } = toSchemaIssue(error);
  return `the output does not fit the schema: ${[path.join('.'), message].join(' ').trim()}`;
}

/** Too few items are a failure, unless the node says what to do about missing data. */
export function checkMinItems(
  value: Json,
  { node, minItems = 0 }: Pick<WorkItem, 'node' | 'minItems'>,
): AttemptOutcome['trouble'] {
  if (!Array.isArray(value) || value.length >= minItems) return undefined;
  const why = `it has ${pluralize(value.length, 'item')}, and min_items asks for ${minItems}`;
  return { kind: node.fallback.on_missing_data ? 'missing_data' : 'failure', why };
}

/** How many of the `opened` pages the text cites. */
export const countCitedSources = (text: string, opened: ReadonlySet<string>): number =>
  extractUrls(text).filter((address) => opened.has(normalizePageUrl(address))).length;

const SAYS_IT_FAILED =
  /\bnot opened|\bcould not be (?:opened|reached|fetched)|\bun(?:reachable|available)|\b(?:is|was) down\b|\b(?:answered|returned|status|HTTP) [45]\d\d\b/i;

/**
 * The URLs that `text` cites although no run opened them. A URL is excused if the words up to the next URL or the end
 * of the sentence say that it could not be opened.
 */
export const findUnopenedUrls = (text: string, isOpened: (page: string) => boolean): string[] => {
  const claims = text.split(/(?=https?:\/\/)|\n|\.\s/).filter((part) => !SAYS_IT_FAILED.test(part));
  return extractUrls(claims.join('\n')).filter((each) => !isOpened(normalizePageUrl(each)));
};
