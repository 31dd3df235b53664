// Reads a task in Harbor's layout: instruction.md, task.toml, environment/, tests/test.sh and solution/solve.sh.
import { cpSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import * as z from 'zod';
import { parseTomlData } from '../../../formats/toml.ts';
import { createFieldThrower, findFileIgnoringCase, readDataText, readText } from '../../../formats/user-files.ts';
import { UsageError } from '../../../util/errors.ts';
import {
  booleanSchema,
  type FieldSchemas,
  parseFields,
  suggestName,
  textListSchema,
  textSchema,
} from '../../../util/fields.ts';
import { isObject, type JsonObject } from '../../../util/json.ts';
import { clip } from '../../../util/text.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import { DEFAULT_TASK_TIMEOUT_MS, type EvalTask } from '../task.ts';

const DEFAULT_TESTS_TIMEOUT_MS = 600_000;

const positiveNumber = z.number({ error: 'expected a number' }).positive().max(2e6);
const table = z.custom<JsonObject>(isObject, 'expected a table, such as [agent]');
/** For settings that Longrein does not support: parses to whether the task uses them. */
const inUse = z.unknown().transform((value) => Object.keys(value ?? {}).length > 0 || Number(value) > 0);

/** Harbor has more fields, and `metadata` is free-form, so fields that are not listed here are ignored. */
const TABLES = {
  metadata: {
    verify: textSchema,
    setup: textSchema,
    repository: booleanSchema,
    sequence: textSchema,
    split: textSchema.pipe(z.string().toLowerCase()).pipe(z.enum(['train', 'held-out'])),
    needs_image: booleanSchema,
    hide: textListSchema,
  },
  agent: { timeout_sec: positiveNumber },
  verifier: { timeout_sec: positiveNumber, env: inUse },
  environment: {
    docker_image: textSchema.pipe(z.string().regex(/^\w\S*$/, "expected an image's name")),
    workdir: textSchema.pipe(z.string().regex(/^\/[\w./-]*$/, 'expected a whole path, such as /app')),
    cpus: positiveNumber,
    memory_mb: positiveNumber,
    env: inUse,
    gpus: inUse,
    mcp_servers: inUse,
  },
};

export const isHarborTask = (folder: string): boolean =>
  ['instruction.md', 'task.toml'].some((name) => findFileIgnoringCase(folder, name));

function readTaskConfig(file: string | undefined) {
  const data = parseTomlData(file ? readDataText(file) : '', file ?? '');
  const refuse = createFieldThrower(data);
  /** An unknown field is an error only if it looks like a typo of one in `wanted`. */
  function parseSection<Of extends FieldSchemas>(value: JsonObject, shape: Of, path: string[], wanted: string[]) {
    const others: JsonObject = {};
    const known = parseFields(value, shape, path, refuse, others);
    const missing = wanted.filter((name) => name in shape && !(name in known));
    for (const name of Object.keys(others)) {
      const suggestion = suggestName(name, missing);
      if (suggestion) refuse([...path, name], `there is no field "${clip(name, 60)}". Did you mean ${suggestion}?`);
    }
    return known;
  }
  const shape = { metadata: table, agent: table, verifier: table, environment: table, steps: inUse };
  const top = parseSection(data.value, shape, [], Object.keys(TABLES));
  const parseTable = <Name extends keyof typeof TABLES>(name: Name) =>
    parseSection(top[name] ?? {}, TABLES[name], [name], ['timeout_sec', 'docker_image']);
  return {
    hasSteps: top.steps,
    metadata: parseTable('metadata'),
    agent: parseTable('agent'),
    verifier: parseTable('verifier'),
    environment: parseTable('environment'),
  };
}

export function readHarborTask(folder: string): EvalTask {
  const name = basename(folder);
  const findFile = (child: string, file: string): string | undefined => {
    const found = findFileIgnoringCase(folder, child);
    return found && findFileIgnoringCase(found, file);
  };
  const { hasSteps, metadata, agent, verifier, environment } = readTaskConfig(
    findFileIgnoringCase(folder, 'task.toml'),
  );
  const unsupportedFeatures = Object.entries({
    steps: hasSteps,
    'several containers':
      metadata.needs_image !== false &&
      ['yaml', 'yml'].some((ending) => findFile('environment', `docker-compose.${ending}`)),
    'variables of its own': verifier.env || environment.env,
    'a GPU': environment.gpus,
    'MCP servers': environment.mcp_servers,
  }).flatMap(([what, isUsed]) => (isUsed ? what : []));

  const instructionFile = findFileIgnoringCase(folder, 'instruction.md');
  const tests = findFile('tests', 'test.sh');
  const solution = findFile('solution', 'solve.sh');
  const instruction = instructionFile ? readText(instructionFile).trim() : '';
  if (!hasSteps && !instruction) throw new UsageError(`${folder} needs an instruction.md that says what to do.`);
  if (!hasSteps && !tests) throw new UsageError(`${folder} needs a tests/test.sh.`);

  const environmentDir = findFileIgnoringCase(folder, 'environment');
  const context = findFile('environment', 'Dockerfile') ? environmentDir : undefined;
  const { docker_image: image, workdir, cpus: cpu, memory_mb: megabytes } = environment;
  const isNeeded = metadata.needs_image ?? true;
  const group = metadata.sequence ? `sequence ${metadata.sequence.toLowerCase()}` : name;
  const timeoutMs = agent.timeout_sec ? agent.timeout_sec * 1000 : DEFAULT_TASK_TIMEOUT_MS;
  const containerPath = new RegExp(`(?:^|[\\s"'\`=(<>])(?:/tests|/logs|${workdir ?? '/app'})\\b`);
  return {
    name,
    group,
    // The default split depends on the name alone, so that a task stays on its side when the suite grows.
    isHeldOut: metadata.split ? metadata.split === 'held-out' : /^[0-7]/.test(digestOf(group)),
    instruction,
    timeoutMs,
    unsupported: unsupportedFeatures.length
      ? `it needs ${unsupportedFeatures.join(' and ')}, which only Harbor itself gives it`
      : undefined,
    image:
      image || context
        ? { name: image, context, isNeeded, cpu, memory: megabytes ? `${megabytes}MB` : undefined }
        : undefined,
    workdir,
    needsContainerPaths: containerPath.test(`${instruction}\n${tests && readText(tests)}`),
    hidden: [folder, ...(metadata.hide ?? []).map((path) => resolve(folder, path.replace(/^~(?=\/|$)/, homedir())))],
    fillWorkspace(work) {
      // If the task runs in an image built from its Dockerfile, the files come from that image.
      const isInImage = context && isNeeded;
      if (environmentDir && !isInImage) cpSync(environmentDir, work, { recursive: true, verbatimSymlinks: true });
    },
    setup: metadata.setup,
    isRepository: metadata.repository,
    verify: metadata.verify,
    tests: tests
      ? { file: tests, timeoutMs: verifier.timeout_sec ? verifier.timeout_sec * 1000 : DEFAULT_TESTS_TIMEOUT_MS }
      : undefined,
    solution: solution ? { file: solution, timeoutMs } : undefined,
  };
}
