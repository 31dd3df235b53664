// Reads a graph file: its goal, its constraints and its nodes. Every problem is reported with its line.
import { basename } from 'node:path';
import * as z from 'zod';
import { readYamlFile } from '../../formats/yaml-file.ts';
import {
  booleanSchema,
  collectIssues,
  parseFields,
  type ReportIssue,
  suggestName,
  textSchema,
} from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { normalizeKey } from '../../util/text.ts';
import { MAX_CONCURRENCY } from '../settings.ts';
import type { TaskGraph } from './graph.ts';
import { durationField, parseNodes } from './parse-nodes.ts';

const MAX_FILE_BYTES = 1e6;

const anything = z.custom<Json>();
const TOP_LEVEL_FIELDS = {
  task: textSchema,
  goal: textSchema,
  constraints: anything,
  nodes: anything,
  edges: anything,
};
const ENFORCED_FIELDS = {
  concurrency: z.int().min(1).max(MAX_CONCURRENCY),
  max_duration: durationField,
  max_cost: z.preprocess((value) => Number(String(value).replace(/^\$|usd$/i, '')), z.number().positive()),
  min_items: z.int().positive(),
  require_sources: booleanSchema,
};

/** `tools` are the tools that a node may list. Throws `UsageError` if the file has problems. */
export async function readGraph(file: string, tools: string[]): Promise<TaskGraph> {
  const { value, at: place } = await readYamlFile(file, MAX_FILE_BYTES);
  const { complain, end } = collectIssues(place);

  const { task, goal = task, constraints, nodes, edges } = parseFields(value, TOP_LEVEL_FIELDS, [], complain);
  const hasNodes = Array.isArray(nodes) ? nodes.length > 0 : Boolean(nodes);
  if (!goal && !hasNodes) {
    // A misspelt field explains the missing goal better, so earlier problems are thrown first.
    end();
    complain([], 'a graph needs a goal, or nodes.');
  }
  const name = task ?? basename(file);
  const graph: TaskGraph = {
    name,
    goal: goal ?? name,
    ...parseConstraints(constraints, complain),
    nodes: await parseNodes({ nodes, edges }, { reportIssue: complain, locate: place, tools }),
  };
  end();
  return graph;
}

/** Sorts the constraints, a list or a mapping, into those that the harness enforces and those that a model judges. */
function parseConstraints(given: Json = [], complain: ReportIssue): Pick<TaskGraph, 'enforced' | 'judged'> {
  const enforced: TaskGraph['enforced'] = {};
  const judged: string[] = [];
  for (const [index, entry] of [given].flat().entries()) {
    const path = Array.isArray(given) ? ['constraints', index] : ['constraints'];
    const others: JsonObject = {};
    if (isObject(entry)) Object.assign(enforced, parseFields(entry, ENFORCED_FIELDS, path, complain, others));
    else if (normalizeKey(String(entry)) === normalizeKey('require_sources')) enforced.require_sources = true;
    else if (entry !== null) judged.push(String(entry));

    for (const [name, value] of Object.entries(others)) {
      const suggestion = suggestName(name, Object.keys(ENFORCED_FIELDS));
      if (suggestion)
        complain(
          [...path, name],
          `did you mean ${suggestion}? If ${name} is for a model to judge, write it as a sentence.`,
        );
      judged.push(`${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
    }
  }
  return { enforced, judged };
}
