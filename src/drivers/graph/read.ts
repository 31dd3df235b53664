// Reading a graph's file: its goal and constraints, and every fault with its line.
import { basename } from 'node:path';
import * as z from 'zod';
import { readYamlValue } from '../../formats/yaml-file.ts';
import { collectIssues, fieldsIn, type ReportIssue, suggestName, text, yesOrNo } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { normalizeKey } from '../../util/text.ts';
import { MOST_AT_ONCE } from '../settings.ts';
import type { Graph } from './graph.ts';
import { lengthOfTime, nodesFrom } from './nodes.ts';

const LARGEST = 1e6;

const anything = z.custom<Json>();
const TOP = { task: text, goal: text, constraints: anything, nodes: anything, edges: anything };
const ENFORCED = {
  concurrency: z.int().min(1).max(MOST_AT_ONCE),
  max_duration: lengthOfTime,
  max_cost: z.preprocess((value) => Number(String(value).replace(/^\$|usd$/i, '')), z.number().positive()),
  min_items: z.int().positive(),
  require_sources: yesOrNo,
};

/** `tools` names those that a node may list. */
export async function readGraph(file: string, tools: string[]): Promise<Graph> {
  const { value, at: place } = await readYamlValue(file, LARGEST);
  const { complain, end } = collectIssues(place);

  const { task, goal = task, constraints, nodes, edges } = fieldsIn(value, TOP, [], complain);
  if (!goal && !(Array.isArray(nodes) ? nodes.length : nodes)) {
    end();
    complain([], 'a graph needs a goal, or nodes.');
  }
  const name = task ?? basename(file);
  const graph: Graph = {
    name,
    goal: goal ?? name,
    ...constraintsFrom(constraints, complain),
    nodes: await nodesFrom({ nodes, edges }, { complain, place, tools }),
  };
  end();
  return graph;
}

/** A list or a mapping, of `name: value` and of sentences. */
function constraintsFrom(given: Json = [], complain: ReportIssue): Pick<Graph, 'enforced' | 'judged'> {
  const [enforced, judged]: [Graph['enforced'], string[]] = [{}, []];
  for (const [index, entry] of [given].flat().entries()) {
    const path = Array.isArray(given) ? ['constraints', index] : ['constraints'];
    const others: JsonObject = {};
    if (isObject(entry)) Object.assign(enforced, fieldsIn(entry, ENFORCED, path, complain, others));
    else if (normalizeKey(String(entry)) === normalizeKey('require_sources')) enforced.require_sources = true;
    else if (entry !== null) judged.push(String(entry));

    for (const [name, value] of Object.entries(others)) {
      const meant = suggestName(name, Object.keys(ENFORCED));
      if (meant)
        complain([...path, name], `did you mean ${meant}? If ${name} is for a model to judge, write it as a sentence.`);
      judged.push(`${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
    }
  }
  return { enforced, judged };
}
