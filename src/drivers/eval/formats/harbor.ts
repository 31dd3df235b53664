// Reading a task in Harbor's layout: instruction.md, task.toml, environment/, tests/test.sh and solution/solve.sh.
import { cpSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import * as z from 'zod';
import { tomlData } from '../../../formats/toml.ts';
import { fileIn, readData, readText, refuser } from '../../../formats/user-files.ts';
import { UsageError } from '../../../util/errors.ts';
import { fieldsIn, type Shape, suggestName, text, texts, yesOrNo } from '../../../util/fields.ts';
import { isObject, type JsonObject } from '../../../util/json.ts';
import { clip } from '../../../util/text.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import { DEFAULT_TASK_MS, type Task } from '../task.ts';

const DEFAULT_TESTS_MS = 600_000;

const number = z.number({ error: 'expected a number' }).positive().max(2e6);
const table = z.custom<JsonObject>(isObject, 'expected a table, such as [agent]');
const some = z.unknown().transform((value) => Object.keys(value ?? {}).length > 0 || Number(value) > 0);

/** Harbor has more fields, and `metadata` is free, so others are passed over. */
const TABLES = {
  metadata: {
    verify: text,
    setup: text,
    repository: yesOrNo,
    sequence: text,
    split: text.pipe(z.string().toLowerCase()).pipe(z.enum(['train', 'held-out'])),
    needs_image: yesOrNo,
    hide: texts,
  },
  agent: { timeout_sec: number },
  verifier: { timeout_sec: number, env: some },
  environment: {
    docker_image: text.pipe(z.string().regex(/^\w\S*$/, "expected an image's name")),
    workdir: text.pipe(z.string().regex(/^\/[\w./-]*$/, 'expected a whole path, such as /app')),
    cpus: number,
    memory_mb: number,
    env: some,
    gpus: some,
    mcp_servers: some,
  },
};

export const isHarborTask = (folder: string): boolean =>
  ['instruction.md', 'task.toml'].some((name) => fileIn(folder, name));

function configIn(file: string | undefined) {
  const data = tomlData(file ? readData(file) : '', file ?? '');
  const refuse = refuser(data);
  /** Of the others, only one that is very like `wanted` is a fault. */
  function fields<Of extends Shape>(value: JsonObject, shape: Of, path: string[], wanted: string[]) {
    const others: JsonObject = {};
    const known = fieldsIn(value, shape, path, refuse, others);
    for (const name of Object.keys(others)) {
      const meant = suggestName(
        name,
        wanted.filter((each) => each in shape && !(each in known)),
      );
      if (meant) refuse([...path, name], `there is no field "${clip(name, 60)}". Did you mean ${meant}?`);
    }
    return known;
  }
  const shape = { metadata: table, agent: table, verifier: table, environment: table, steps: some };
  const top = fields(data.value, shape, [], Object.keys(TABLES));
  const read = <Name extends keyof typeof TABLES>(name: Name) =>
    fields(top[name] ?? {}, TABLES[name], [name], ['timeout_sec', 'docker_image']);
  return {
    hasSteps: top.steps,
    metadata: read('metadata'),
    agent: read('agent'),
    verifier: read('verifier'),
    environment: read('environment'),
  };
}

export function harborTask(folder: string): Task {
  const name = basename(folder);
  const within = (child: string, file: string): string | undefined => {
    const found = fileIn(folder, child);
    return found && fileIn(found, file);
  };
  const { hasSteps, metadata, agent, verifier, environment } = configIn(fileIn(folder, 'task.toml'));
  const lacks = Object.entries({
    steps: hasSteps,
    'several containers':
      metadata.needs_image !== false &&
      ['yaml', 'yml'].some((ending) => within('environment', `docker-compose.${ending}`)),
    'variables of its own': verifier.env || environment.env,
    'a GPU': environment.gpus,
    'MCP servers': environment.mcp_servers,
  }).flatMap(([what, isUsed]) => (isUsed ? what : []));

  const [words, tests, solution] = [
    fileIn(folder, 'instruction.md'),
    within('tests', 'test.sh'),
    within('solution', 'solve.sh'),
  ];
  const instruction = words ? readText(words).trim() : '';
  if (!hasSteps && !instruction) throw new UsageError(`${folder} needs an instruction.md that says what to do.`);
  if (!hasSteps && !tests) throw new UsageError(`${folder} needs a tests/test.sh.`);

  const files = fileIn(folder, 'environment');
  const context = within('environment', 'Dockerfile') && files;
  const { docker_image: image, workdir, cpus: cpu, memory_mb: megabytes } = environment;
  const isNeeded = metadata.needs_image ?? true;
  const group = metadata.sequence ? `sequence ${metadata.sequence.toLowerCase()}` : name;
  const timeoutMs = agent.timeout_sec ? agent.timeout_sec * 1000 : DEFAULT_TASK_MS;
  const ofContainer = new RegExp(`(?:^|[\\s"'\`=(<>])(?:/tests|/logs|${workdir ?? '/app'})\\b`);
  return {
    name,
    group,
    // By its name alone, so that a task stays on its side when the suite grows.
    isHeldOut: metadata.split ? metadata.split === 'held-out' : /^[0-7]/.test(digestOf(group)),
    instruction,
    timeoutMs,
    unsupported: lacks.length ? `it needs ${lacks.join(' and ')}, which only Harbor itself gives it` : undefined,
    image:
      image || context
        ? { name: image, context, isNeeded, cpu, memory: megabytes ? `${megabytes}MB` : undefined }
        : undefined,
    workdir,
    needsAliases: ofContainer.test(`${instruction}\n${tests && readText(tests)}`),
    hidden: [folder, ...(metadata.hide ?? []).map((path) => resolve(folder, path.replace(/^~(?=\/|$)/, homedir())))],
    // What a Dockerfile copies is in its image.
    fill: (work) =>
      void (files && !(context && isNeeded) && cpSync(files, work, { recursive: true, verbatimSymlinks: true })),
    setup: metadata.setup,
    isRepository: metadata.repository,
    verify: metadata.verify,
    tests: tests
      ? { file: tests, timeoutMs: verifier.timeout_sec ? verifier.timeout_sec * 1000 : DEFAULT_TESTS_MS }
      : undefined,
    solution: solution ? { file: solution, timeoutMs } : undefined,
  };
}
