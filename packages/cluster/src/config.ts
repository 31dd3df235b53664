// Reading cluster.yaml: where the servers are, and how to prove oneself to them.

import { readFileSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import type { Engine } from '../../../src/engine.ts';
import type { Env } from '../../../src/models/providers.ts';
import { duration, milliseconds } from '../../../src/util/duration.ts';
import { UsageError } from '../../../src/util/errors.ts';
import { fieldsIn, type ReportIssue, text, yesOrNo } from '../../../src/util/fields.ts';
import type { Json } from '../../../src/util/json.ts';
import { statOf } from '../../../src/util/paths.ts';

const LARGEST = 100_000;

export interface Tls {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
  serverName?: string;
}

export interface Config {
  postgres: { url: string; password?: string; tls?: Tls };
  temporal: { address: string; namespace: string; queue: string; apiKey?: string; tls?: Tls };
  s3?: { url: string; region: string; accessKeyId: string; secretAccessKey: string };
  /** By provider: the most requests at once, from all workers together. */
  requests: Record<string, number>;
  /** How long a worker may be silent before its runs go to others. */
  takeoverMs: number;
  /** The files and variables that hold credentials. No model may get at them. */
  secrets: { files: string[]; variables: string[]; values: string[] };
}

const any = z.custom<Json>();
const url = (protocol: RegExp, example: string) => z.url({ protocol, error: `expected a URL such as ${example}` });

/** A value that is `$NAME` comes from that variable. */
export async function readConfig(engine: Engine, file: string | undefined, env: Env): Promise<Config> {
  if (!file)
    throw new UsageError(
      'No cluster is set up. "longrein cluster dev" starts one on this machine; for another, write a cluster.yaml.',
    );
  const { value, at } = await engine.readYamlValue(file, LARGEST);
  const secrets: Config['secrets'] = { files: [realpathSync(file)], variables: [], values: [] };
  const complain = (path: Parameters<ReportIssue>[0], fault: string): never => {
    throw new UsageError(`${at(path)}: ${fault}`);
  };

  function filled(given: Json, path: string[]): Json {
    if (given && typeof given === 'object' && !Array.isArray(given))
      return Object.fromEntries(
        Object.entries(given).map(([key, each]) => [key, filled(each ?? null, [...path, key])]),
      );
    const [, name] = /^\$\{?(\w+)\}?$/.exec(String(given)) ?? [];
    if (!name) return given;
    secrets.variables.push(name);
    return env[name] || complain(path, `the variable ${name} is not set.`);
  }

  function tlsIn(given: Json | undefined, path: string[]): Tls | undefined {
    if (typeof given !== 'object')
      return fieldsIn({ tls: given }, { tls: yesOrNo.optional() }, path.slice(0, -1), complain).tls ? {} : undefined;
    const { serverName, ...files } = fieldsIn(
      given,
      { ca: text, cert: text, key: text, serverName: text },
      path,
      complain,
    );
    const contents = Object.entries(files).map(([name, written]) => {
      const found = resolve(dirname(file ?? ''), written);
      if (!statOf(found)?.isFile()) complain([...path, name], `there is no file at ${found}.`);
      if (name === 'key') secrets.files.push(realpathSync(found));
      return [name, readFileSync(found)];
    });
    return { ...Object.fromEntries(contents), serverName };
  }

  const requests = z.record(z.string().toLowerCase(), z.coerce.number().int().positive());
  const shape = { postgres: any, temporal: any, s3: any, requests, takeover: text.pipe(duration) };
  const top = fieldsIn(filled(value ?? {}, []), shape, [], complain);
  /** A section may be just its first field. */
  function section<Shape extends Record<string, z.ZodType>>(name: 'postgres' | 'temporal' | 's3', fields: Shape) {
    const [first = ''] = Object.keys(fields);
    const given = typeof top[name] === 'string' ? { [first]: top[name] } : (top[name] ?? {});
    return fieldsIn(given, fields, [name], complain);
  }
  const needed = <T>(found: T | undefined, ...path: string[]): T =>
    found ?? complain(path, `${path.join('.')} is needed.`);

  const postgres = section('postgres', {
    url: url(/^postgres(?:ql)?$/, 'postgres://longrein@db/longrein'),
    password: text,
    tls: any,
  });
  const temporal = section('temporal', {
    address: text.pipe(z.string().regex(/^[^/\s]+$/, 'expected HOST:PORT')),
    namespace: text,
    queue: text,
    apiKey: text,
    tls: any,
  });
  const s3 = section('s3', {
    url: url(/^https?$/, 'https://s3.example.com/bucket'),
    region: text,
    accessKeyId: text,
    secretAccessKey: text,
  });
  const inUrl = postgres.url && new URL(postgres.url).password;
  secrets.values = [postgres.password, inUrl, temporal.apiKey, s3.secretAccessKey].flatMap((value) => value || []);
  return {
    postgres: {
      ...postgres,
      url: needed(postgres.url, 'postgres', 'url'),
      tls: tlsIn(postgres.tls, ['postgres', 'tls']),
    },
    temporal: {
      namespace: 'default',
      queue: 'longrein',
      ...temporal,
      address: needed(temporal.address, 'temporal', 'address'),
      // A key is not sent in the clear unless the file says so.
      tls: tlsIn(temporal.tls ?? Boolean(temporal.apiKey), ['temporal', 'tls']),
    },
    s3: top.s3
      ? {
          url: needed(s3.url, 's3', 'url').replace(/\/+$/, ''),
          region: s3.region ?? 'us-east-1',
          accessKeyId: needed(s3.accessKeyId, 's3', 'accessKeyId'),
          secretAccessKey: needed(s3.secretAccessKey, 's3', 'secretAccessKey'),
        }
      : undefined,
    requests: top.requests ?? {},
    takeoverMs: Math.max(milliseconds(top.takeover ?? '30s'), 2000),
    secrets,
  };
}
