// Parses and validates a graph's nodes and edges, whether a user or a model wrote them.
import * as z from 'zod';
import { parseToolNames } from '../../core/roles.ts';
import { loadSchemaCompiler } from '../../formats/json-schema.ts';
import { durationSchema } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import {
  booleanSchema,
  didYouMean,
  type FieldPath,
  type ParsedFields,
  parseFields,
  type ReportIssue,
  suggestName,
  textListSchema,
  textSchema,
} from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { formatNumber, normalizeKey } from '../../util/text.ts';
import { topologicalSort } from '../../util/topological-sort.ts';
import { FALLBACK_POLICIES, type GraphNode, type NodeFallbacks, type NodeWork } from './graph.ts';

const MAX_NODES = 1000;
const MAX_VARIANTS = 20;

export const durationField = textSchema.pipe(durationSchema);
const nameField = textSchema.pipe(
  z.string().regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u, 'use letters, digits, _ . and -'),
);
const mappingField = z.custom<JsonObject>(isObject, 'expected a mapping');

const WORK_FIELDS = {
  action: textSchema,
  run: textSchema,
  model: textSchema,
  tools: textListSchema,
  timeout: durationField,
  verify: textSchema,
  schema: mappingField,
  prefetch: textListSchema,
};
const NODE_FIELDS = {
  id: nameField,
  ...WORK_FIELDS,
  input: textListSchema,
  inputs: textListSchema,
  output: nameField,
  foreach: z.union([booleanSchema, nameField], { error: 'expected true, or the name of an input' }),
  when: textSchema,
  fallback: z.union([textSchema, mappingField], { error: 'expected on_failure, on_timeout or on_missing_data' }),
  retries: z.int().min(0).max(10),
  variants: mappingField.refine(
    (all) => Object.keys(all).length <= MAX_VARIANTS,
    `a node may have up to ${MAX_VARIANTS}`,
  ),
  min_items: z.int().positive(),
  cache: booleanSchema,
};
const FALLBACK_FIELDS = { on_failure: textSchema, on_timeout: textSchema, on_missing_data: textSchema };

export interface ParseNodesOptions {
  reportIssue: ReportIssue;
  /** Formats a path in the input as a location that the author can find. */
  locate(path: FieldPath): string;
  /** The tools that a node may list. If absent, every name is accepted. */
  tools?: string[];
}

type NodeFields = ParsedFields<typeof NODE_FIELDS>;

/** Finds the id of the node that has `name` as its id or its output. An unknown name is reported at `path`. */
type ResolveName = (name: string, path: FieldPath) => string | undefined;

interface NodeParser extends ParseNodesOptions {
  /** Maps each node's id, and the name of its output, to its id. */
  idsByName: Map<string, string>;
  resolve: ResolveName;
  /** The output schemas found so far. They are compiled once all the nodes are parsed. */
  schemas: { schema: JsonObject; path: FieldPath }[];
}

/** Returns the nodes in dependency order. Every problem is reported, so the result is valid only if none was. */
export async function parseNodes(
  { nodes = [], edges = [] }: JsonObject,
  options: ParseNodesOptions,
): Promise<GraphNode[]> {
  const { reportIssue } = options;
  if (!Array.isArray(nodes) || nodes.length > MAX_NODES) {
    reportIssue(['nodes'], `expected a list of up to ${formatNumber(MAX_NODES)} nodes, each starting with "- id:".`);
    return [];
  }
  const written = nodes.map((node, index) => parseFields(node, NODE_FIELDS, ['nodes', index], reportIssue));
  const idsByName = indexNames(written, reportIssue);
  const resolve: ResolveName = (name, path) => {
    const id = idsByName.get(name);
    if (!id) reportIssue(path, `no node or output is named "${name}". ${didYouMean(name, [...idsByName.keys()])}`);
    return id;
  };
  const parser: NodeParser = { ...options, idsByName, resolve, schemas: [] };
  const parsed = written.map((fields, index) => parseNode(fields, ['nodes', index], parser));

  for (const { schema, path } of parser.schemas) {
    try {
      const compile = await loadSchemaCompiler();
      await compile(schema);
    } catch (error) {
      reportIssue(path, `this is no JSON Schema: ${messageOf(error)}.`);
    }
  }
  return orderNodes(parsed, edges, parser);
}

function indexNames(nodes: NodeFields[], reportIssue: ReportIssue): Map<string, string> {
  const idsByName = new Map<string, string>();
  for (const [index, { id, output }] of nodes.entries()) {
    if (!id) {
      reportIssue(['nodes', index], 'a node needs an id.');
      continue;
    }
    for (const name of new Set([id, output ?? id])) {
      if (idsByName.has(name)) reportIssue(['nodes', index], `the name "${name}" is taken. Choose another.`);
      else idsByName.set(name, id);
    }
  }
  return idsByName;
}

function parseNode(fields: NodeFields, path: FieldPath, parser: NodeParser): GraphNode {
  const { reportIssue, locate, resolve } = parser;
  const { id = '', input = [], inputs = [], output = id, foreach, retries = 2, cache = true } = fields;
  const work = parseWork(fields, {}, path, parser);
  const variants = Object.entries(fields.variants ?? {}).map(([name, given]) => {
    const variantPath = [...path, 'variants', name];
    return [
      name,
      parseWork(parseFields(given, WORK_FIELDS, variantPath, reportIssue), work, variantPath, parser),
    ] as const;
  });

  // A foreach iterates over the first input, so the one that it names goes first.
  const foreachId = typeof foreach === 'string' ? resolve(foreach, [...path, 'foreach']) : undefined;
  const listedIds = [...input, ...inputs].map((name) => resolve(name, [...path, 'input']));
  const inputIds = [...new Set([foreachId, ...listedIds])].filter((each) => each !== undefined);
  if (foreach === true && !input.length && !inputs.length) reportIssue(path, 'foreach needs an input to go through.');

  const when = parseCondition(fields.when, [...path, 'when'], parser);
  const after = new Set(inputIds);
  if (when && 'node' in when) after.add(when.node);
  return {
    id,
    at: locate(path),
    work,
    inputs: inputIds,
    after: [...after],
    output,
    foreach: foreach ? inputIds[0] : undefined,
    when,
    fallback: parseFallbacks(fields.fallback, Object.keys(fields.variants ?? {}), [...path, 'fallback'], reportIssue),
    retries,
    variants: Object.fromEntries(variants),
    minItems: fields.min_items,
    isCached: cache,
  };
}

/**
 * A single word, other than the commands `true` and `false`, must name a node or an output. Other text is a command.
 */
function parseCondition(
  when: string | undefined,
  path: FieldPath,
  { idsByName, resolve }: NodeParser,
): GraphNode['when'] {
  if (!when) return undefined;
  const isWord = /^[\p{L}\p{N}_-]+$/u.test(when) && !/^(?:true|false)$/.test(when);
  const node = isWord || idsByName.has(when) ? resolve(when, path) : undefined;
  return node ? { node } : { command: when };
}

/** Adds `edges` to the nodes' dependencies, and sorts the nodes so that each comes after those that it needs. */
function orderNodes(nodes: GraphNode[], edges: Json, { reportIssue, resolve }: NodeParser): GraphNode[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** Every dependency, as "FROM TO", with the path of its edge if nothing but an edge declares it. */
  const dependencies = new Map<string, FieldPath | undefined>();
  for (const { id, after } of nodes) {
    for (const from of after) dependencies.set(`${from} ${id}`, undefined);
  }
  for (const [index, edge] of [edges].flat().entries()) {
    const path = ['edges', index];
    const names = parseEdge(edge);
    if (names.length < 2) {
      reportIssue(path, 'expected an edge such as "collect -> research".');
      continue;
    }
    const ids = names.flatMap((name) => resolve(name, path) ?? []);
    for (const [step, from] of ids.slice(0, -1).entries()) {
      const to = byId.get(ids[step + 1] ?? '');
      if (!to || dependencies.has(`${from} ${to.id}`)) continue;
      to.after.push(from);
      dependencies.set(`${from} ${to.id}`, path);
    }
  }

  const { order, cycle } = topologicalSort(new Map(nodes.map(({ id, after }) => [id, after])));
  if (cycle) {
    const pairs = new Set(cycle.slice(1).map((to, step) => `${cycle[step]} ${to}`));
    const edgePath = [...dependencies].findLast(([pair, path]) => path && pairs.has(pair))?.[1];
    const nodePath = ['nodes', nodes.findIndex(({ id }) => id === cycle[0])];
    reportIssue(edgePath ?? nodePath, `there is a cycle: ${cycle.join(' -> ')}. Take out an edge or an input.`);
  }
  return order.flatMap((id) => byId.get(id) ?? []);
}

/** An edge is written as `a -> b -> c`, as a list of names, or as `{ from, to }`. */
function parseEdge(edge: Json): string[] {
  if (isObject(edge)) return edge.from && edge.to ? [String(edge.from), String(edge.to)] : [];
  const names = Array.isArray(edge) ? edge.map(String) : String(edge).split(/-{1,2}>|→/);
  return names.map((name) => name.trim());
}

/** Parses the work of a node, or of a variant, which inherits the fields of `base` that it does not set. */
function parseWork(
  fields: ParsedFields<typeof WORK_FIELDS>,
  base: NodeWork,
  path: FieldPath,
  parser: NodeParser,
): NodeWork {
  const { reportIssue, tools: knownTools } = parser;
  const given: NodeWork = Object.fromEntries(Object.entries(fields).filter(([name]) => name in WORK_FIELDS));
  if (given.tools) given.tools = parseToolNames(given.tools) ?? [];
  // A variant's `run` replaces the node's `action`, and the other way round.
  const inherited = { ...base };
  if (given.run) inherited.action = undefined;
  if (given.action) inherited.run = undefined;
  const work = { ...inherited, ...given };

  if (Boolean(work.action) === Boolean(work.run)) reportIssue(path, 'a node needs an action or a run, and not both.');
  if (work.run) {
    for (const name of ['model', 'tools', 'prefetch']) {
      if (name in given) reportIssue([...path, name], `${name} is for an action, and this node runs a command.`);
    }
  }
  if (knownTools) {
    for (const tool of given.tools ?? []) {
      const isPatternOrMcp = /\*|^mcp__/.test(tool);
      if (!knownTools.includes(tool) && !isPatternOrMcp)
        reportIssue([...path, 'tools'], `there is no tool "${tool}". ${didYouMean(tool, knownTools)}`);
    }
  }
  if (given.schema) parser.schemas.push({ schema: given.schema, path: [...path, 'schema'] });
  return work;
}

/** Text that names no policy or variant is an instruction for the model, so a near miss is reported as a typo. */
function parseFallbacks(
  given: string | JsonObject = {},
  variants: string[],
  path: FieldPath,
  reportIssue: ReportIssue,
): NodeFallbacks {
  const known = [...variants, ...FALLBACK_POLICIES];
  const written = parseFields(
    typeof given === 'string' ? { on_failure: given } : given,
    FALLBACK_FIELDS,
    path,
    reportIssue,
  );
  return Object.fromEntries(
    Object.entries(written).map(([when, name]) => {
      const exact = known.find((each) => normalizeKey(each) === normalizeKey(name));
      const guess = suggestName(name, known);
      if (!exact && guess) reportIssue([...path, when], `there is no fallback "${name}". Did you mean ${guess}?`);
      return [when, exact ?? name];
    }),
  );
}
