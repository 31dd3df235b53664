// Checking a graph's nodes and edges, whether a person or a model wrote them.
import * as z from 'zod';
import { toolNamesIn } from '../../core/roles.ts';
import { schemaCompiler } from '../../formats/json-schema.ts';
import { duration } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import {
  didYouMean,
  type Fields,
  fieldsIn,
  type Path,
  type ReportIssue,
  suggestName,
  text,
  texts,
  yesOrNo,
} from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { ordered } from '../../util/order.ts';
import { grouped, normalizeKey } from '../../util/text.ts';
import { type Fallback, type Node, POLICIES, type Work } from './graph.ts';

const MOST_NODES = 1000;
const MOST_VARIANTS = 20;

export const lengthOfTime = text.pipe(duration);
const name = text.pipe(z.string().regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u, 'use letters, digits, _ . and -'));
const mapping = z.custom<JsonObject>(isObject, 'expected a mapping');

const WORK = {
  action: text,
  run: text,
  model: text,
  tools: texts,
  timeout: lengthOfTime,
  verify: text,
  schema: mapping,
  prefetch: texts,
};
const NODE = {
  id: name,
  ...WORK,
  input: texts,
  inputs: texts,
  output: name,
  foreach: z.union([yesOrNo, name], { error: 'expected true, or the name of an input' }),
  when: text,
  fallback: z.union([text, mapping], { error: 'expected on_failure, on_timeout or on_missing_data' }),
  retries: z.int().min(0).max(10),
  variants: mapping.refine((all) => Object.keys(all).length <= MOST_VARIANTS, `a node may have up to ${MOST_VARIANTS}`),
  min_items: z.int().positive(),
  cache: yesOrNo,
};
const FALLBACK = { on_failure: text, on_timeout: text, on_missing_data: text };

export interface Checker {
  complain: ReportIssue;
  /** Where a part stands, for people. */
  place(path: Path): string;
  /** Without this, any name is taken for a tool's. */
  tools?: string[];
}

export async function nodesFrom({ nodes = [], edges = [] }: JsonObject, checker: Checker): Promise<Node[]> {
  const { complain, place } = checker;
  if (!Array.isArray(nodes) || nodes.length > MOST_NODES) {
    complain(['nodes'], `expected a list of up to ${grouped(MOST_NODES)} nodes, each starting with "- id:".`);
    return [];
  }
  const written = nodes.map((node, index) => fieldsIn(node, NODE, ['nodes', index], complain));

  const schemas: [JsonObject, Path][] = [];

  /** From each id and each output's name to the id. */
  const makers = new Map<string, string>();
  for (const [index, { id, output }] of written.entries()) {
    if (!id) complain(['nodes', index], 'a node needs an id.');
    for (const each of id ? new Set([id, output ?? id]) : []) {
      if (makers.has(each)) complain(['nodes', index], `the name "${each}" is taken. Choose another.`);
      else makers.set(each, id ?? '');
    }
  }
  const makerOf = (named: string, path: Path): string[] => {
    const id = makers.get(named);
    if (!id) complain(path, `no node or output is named "${named}". ${didYouMean(named, [...makers.keys()])}`);
    return id ? [id] : [];
  };

  const all = written.map((fields, index): Node => {
    const path = ['nodes', index];
    const { id = '', input = [], inputs = [], output = id, foreach, when, retries = 2, cache = true } = fields;
    const work = workFrom(fields, {}, path, checker, schemas);
    const variants = Object.entries(fields.variants ?? {}).map(([name, given]) => {
      const context = [...path, 'variants', name];
      return [name, workFrom(fieldsIn(given, WORK, context, complain), work, context, checker, schemas)] as const;
    });
    const over = typeof foreach === 'string' ? makerOf(foreach, [...path, 'foreach']) : [];
    const taken = [...input, ...inputs].flatMap((each) => makerOf(each, [...path, 'input']));
    if (foreach === true && !input.length && !inputs.length) complain(path, 'foreach needs an input to go through.');
    const isName = when !== undefined && /^[\p{L}\p{N}_-]+$/u.test(when) && !/^(?:true|false)$/.test(when);
    const [decider] = when && (isName || makers.has(when)) ? makerOf(when, [...path, 'when']) : [];
    const ids = [...new Set([...over, ...taken])];
    return {
      id,
      at: place(path),
      work,
      inputs: ids,
      after: [...new Set([...ids, ...(decider ? [decider] : [])])],
      output,
      foreach: foreach ? ids[0] : undefined,
      when: decider ? { node: decider } : when ? { command: when } : undefined,
      fallback: fallbackFrom(fields.fallback, Object.keys(fields.variants ?? {}), [...path, 'fallback'], complain),
      retries,
      variants: Object.fromEntries(variants),
      minItems: fields.min_items,
      isCached: cache,
    };
  });

  for (const [schema, path] of schemas) {
    await schemaCompiler()
      .then((compile) => compile(schema))
      .catch((error) => complain(path, `this is no JSON Schema: ${messageOf(error)}.`));
  }

  const byId = new Map(all.map((node) => [node.id, node]));
  /** For each pair of ids that is in order, the edge that alone makes it so. */
  const origins = new Map<string, Path | undefined>();
  for (const { id, after } of all) for (const from of after) origins.set(`${from} ${id}`, undefined);
  for (const [index, edge] of [edges].flat().entries()) {
    const path = ['edges', index];
    const names = namesOn(edge);
    if (names.length < 2) complain(path, 'expected an edge such as "collect -> research".');
    const ids = names.length < 2 ? [] : names.flatMap((each) => makerOf(each, path));
    for (const [step, from] of ids.slice(0, -1).entries()) {
      const to = byId.get(ids[step + 1] ?? '');
      if (!to || origins.has(`${from} ${to.id}`)) continue;
      to.after.push(from);
      origins.set(`${from} ${to.id}`, path);
    }
  }

  const { order, cycle } = ordered(new Map(all.map(({ id, after }) => [id, after])));
  if (cycle) {
    const pairs = new Set(cycle.slice(1).map((to, step) => `${cycle[step]} ${to}`));
    const edge = [...origins].findLast(([pair, path]) => path && pairs.has(pair))?.[1];
    const node = ['nodes', all.findIndex(({ id }) => id === cycle[0])];
    complain(edge ?? node, `there is a cycle: ${cycle.join(' -> ')}. Take out an edge or an input.`);
  }
  return order.flatMap((id) => byId.get(id) ?? []);
}

function namesOn(edge: Json): string[] {
  if (isObject(edge)) return edge.from && edge.to ? [String(edge.from), String(edge.to)] : [];
  return (Array.isArray(edge) ? edge.map(String) : String(edge).split(/-{1,2}>|→/)).map((each) => each.trim());
}

function workFrom(
  fields: Fields<typeof WORK>,
  base: Work,
  path: Path,
  checker: Checker,
  schemas: [JsonObject, Path][],
): Work {
  const { complain, tools: known } = checker;
  const own: Work = Object.fromEntries(Object.entries(fields).filter(([name]) => name in WORK));
  if (own.tools) own.tools = toolNamesIn(own.tools) ?? [];
  const work = { ...base, ...(own.run && { action: undefined }), ...(own.action && { run: undefined }), ...own };

  if (Boolean(work.action) === Boolean(work.run)) complain(path, 'a node needs an action or a run, and not both.');
  for (const name of work.run ? ['model', 'tools', 'prefetch'] : [])
    if (name in own) complain([...path, name], `${name} is for an action, and this node runs a command.`);
  for (const tool of known ? (own.tools ?? []) : []) {
    if (!known?.includes(tool) && !/\*|^mcp__/.test(tool))
      complain([...path, 'tools'], `there is no tool "${tool}". ${didYouMean(tool, known ?? [])}`);
  }
  if (own.schema) schemas.push([own.schema, [...path, 'schema']]);
  return work;
}

/** Any other name is an instruction, so a slip of the pen must not be taken for one. */
function fallbackFrom(
  given: string | JsonObject = {},
  variants: string[],
  path: Path,
  complain: ReportIssue,
): Fallback {
  const known = [...variants, ...POLICIES];
  const written = fieldsIn(typeof given === 'string' ? { on_failure: given } : given, FALLBACK, path, complain);
  return Object.fromEntries(
    Object.entries(written).map(([when, name]) => {
      const exact = known.find((each) => normalizeKey(each) === normalizeKey(name));
      const guess = suggestName(name, known);
      if (!exact && guess) complain([...path, when], `there is no fallback "${name}". Did you mean ${guess}?`);
      return [when, exact ?? name];
    }),
  );
}
