// Reading cluster.yaml: where the servers are, and the credentials for them.

import { readFileSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import type { Engine } from '../../../src/engine.ts';
import type { Env } from '../../../src/models/providers.ts';
import { durationSchema, parseDuration } from '../../../src/util/duration.ts';
import { UsageError } from '../../../src/util/errors.ts';
import { booleanSchema, parseFields, type ReportIssue, textSchema } from '../../../src/util/fields.ts';
import type { Json } from '../../../src/util/json.ts';
import { statOf } from '../../../src/util/paths.ts';

const MAX_CONFIG_BYTES = 100_000;
/** How long an outage of Postgres or Temporal is waited out. */
export const MAX_OUTAGE_MS = 300_000;

export interface TlsConfig {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
  serverName?: string;
}

export interface ClusterConfig {
  postgres: { url: string; password?: string; tls?: TlsConfig };
  temporal: { address: string; namespace: string; queue: string; apiKey?: string; tls?: TlsConfig };
  s3?: { url: string; region: string; accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  /** For each provider, the limit on concurrent requests from all workers together. */
  requests: Record<string, number>;
  /** How long a worker may be silent before its runs go to others. */
  takeoverMs: number;
  /** The files and variables that hold credentials. They are kept out of every model's reach. */
  secrets: { files: string[]; variables: string[]; values: string[] };
}

const anyJson = z.custom<Json>();
const urlSchema = (protocol: RegExp, example: string) =>
  z.url({ protocol, error: `expected a URL such as ${example}` });

/** A value of the form `$NAME` is read from that environment variable. */
export async function readClusterConfig(engine: Engine, file: string | undefined, env: Env): Promise<ClusterConfig> {
  if (!file)
    throw new UsageError(
      'No cluster is set up. "longrein cluster dev" starts one on this machine; for another, write a cluster.yaml.',
    );
  const { value, at } = await engine.readYamlFile(file, MAX_CONFIG_BYTES);
  const secrets: ClusterConfig['secrets'] = { files: [realpathSync(file)], variables: [], values: [] };
  const fail = (path: Parameters<ReportIssue>[0], fault: string): never => {
    throw new UsageError(`${at(path)}: ${fault}`);
  };

  function expandVariables(raw: Json, path: string[]): Json {
    if (raw && typeof raw === 'object' && !Array.isArray(raw))
      return Object.fromEntries(
        Object.entries(raw).map(([key, each]) => [key, expandVariables(each ?? null, [...path, key])]),
      );
    const [, name] = /^\$\{?(\w+)\}?$/.exec(String(raw)) ?? [];
    if (!name) return raw;
    secrets.variables.push(name);
    return env[name] || fail(path, `the variable ${name} is not set.`);
  }

  function readTls(raw: Json | undefined, path: string[]): TlsConfig | undefined {
    if (typeof raw !== 'object') {
      const { tls: isOn } = parseFields({ tls: raw }, { tls: booleanSchema.optional() }, path.slice(0, -1), fail);
      return isOn ? {} : undefined;
    }
    const { serverName, ...files } = parseFields(
      raw,
      { ca: textSchema, cert: textSchema, key: textSchema, serverName: textSchema },
      path,
      fail,
    );
    const contents = Object.entries(files).map(([name, written]) => {
      const found = resolve(dirname(file ?? ''), written);
      if (!statOf(found)?.isFile()) fail([...path, name], `there is no file at ${found}.`);
      if (name === 'key') secrets.files.push(realpathSync(found));
      return [name, readFileSync(found)];
    });
    return { ...Object.fromEntries(contents), serverName };
  }

  const requests = z.record(z.string().toLowerCase(), z.coerce.number().int().positive());
  const shape = {
    postgres: anyJson,
    temporal: anyJson,
    s3: anyJson,
    requests,
    takeover: textSchema.pipe(durationSchema),
  };
  const top = parseFields(expandVariables(value ?? {}, []), shape, [], fail);
  /** A section that is a plain string is short for its first field. */
  function parseSection<Shape extends Record<string, z.ZodType>>(name: 'postgres' | 'temporal' | 's3', fields: Shape) {
    const [first = ''] = Object.keys(fields);
    const raw = typeof top[name] === 'string' ? { [first]: top[name] } : (top[name] ?? {});
    return parseFields(raw, fields, [name], fail);
  }
  const required = <T>(found: T | undefined, ...path: string[]): T =>
    found ?? fail(path, `${path.join('.')} is needed.`);

  const postgres = parseSection('postgres', {
    url: urlSchema(/^postgres(?:ql)?$/, 'postgres://longrein@db/longrein'),
    password: textSchema,
    tls: anyJson,
  });
  const temporal = parseSection('temporal', {
    address: textSchema.pipe(z.string().regex(/^[^/\s]+$/, 'expected HOST:PORT')),
    namespace: textSchema,
    queue: textSchema,
    apiKey: textSchema,
    tls: anyJson,
  });
  const s3 = parseSection('s3', {
    url: urlSchema(/^https?$/, 'https://s3.example.com/bucket'),
    region: textSchema,
    accessKeyId: textSchema,
    secretAccessKey: textSchema,
    sessionToken: textSchema,
  });
  const passwordInUrl = postgres.url ? new URL(postgres.url).password : undefined;
  secrets.values = [postgres.password, passwordInUrl, temporal.apiKey, s3.secretAccessKey, s3.sessionToken].flatMap(
    (value) => value || [],
  );
  return {
    postgres: {
      ...postgres,
      url: required(postgres.url, 'postgres', 'url'),
      tls: readTls(postgres.tls, ['postgres', 'tls']),
    },
    temporal: {
      namespace: 'default',
      queue: 'longrein',
      ...temporal,
      address: required(temporal.address, 'temporal', 'address'),
      // An API key turns TLS on, unless the file turns it off.
      tls: readTls(temporal.tls ?? Boolean(temporal.apiKey), ['temporal', 'tls']),
    },
    s3: top.s3
      ? {
          url: required(s3.url, 's3', 'url').replace(/\/+$/, ''),
          region: s3.region ?? 'us-east-1',
          accessKeyId: required(s3.accessKeyId, 's3', 'accessKeyId'),
          secretAccessKey: required(s3.secretAccessKey, 's3', 'secretAccessKey'),
          sessionToken: s3.sessionToken,
        }
      : undefined,
    requests: top.requests ?? {},
    takeoverMs: Math.max(parseDuration(top.takeover ?? '30s'), 2000),
    secrets,
  };
}
