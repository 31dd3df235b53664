// The cluster's tables in Postgres. The schema's version is the number of migrations applied.
import { UsageError } from '../../../../src/util/errors.ts';
import type { Postgres } from './connection.ts';

/** Append only: users hold databases at every released version. JSON is stored as text, since jsonb refuses NUL. */
const MIGRATIONS = [
  `-- "version" counts the changes to a tree's files.
  CREATE TABLE trees (id text PRIMARY KEY, version integer NOT NULL DEFAULT 0, created_at timestamptz NOT NULL DEFAULT now());
  CREATE TABLE runs (
    id text COLLATE "C" PRIMARY KEY,
    tree text NOT NULL REFERENCES trees ON DELETE CASCADE,
    header text NOT NULL,
    created_at double precision NOT NULL,
    seq integer NOT NULL DEFAULT 0,
    fence integer NOT NULL DEFAULT 0,
    -- The number of the last message in the run's inbox.
    letters integer NOT NULL DEFAULT 0,
    -- A run is live from its hand-over until it ends. Each hand-over starts a turn, numbered by its fence, with a
    -- workflow of its own.
    is_live boolean NOT NULL DEFAULT false,
    turn integer NOT NULL DEFAULT 0,
    opened_at_seq integer NOT NULL DEFAULT 0,
    -- When Temporal scheduled the attempt that holds the run. A worker that was frozen may still be handed older
    -- attempts.
    scheduled_at double precision NOT NULL DEFAULT 0,
    -- The JobSpec.
    orders text,
    -- The outcome with which the parent wants the run to end: at once (stop), or at its next step (halt).
    stop text,
    halt text,
    -- How many times workers have claimed the run since it last made progress.
    strikes integer NOT NULL DEFAULT 0,
    -- The run has claimed a step of its budget, and has not finished that step.
    is_claiming boolean NOT NULL DEFAULT false,
    left_out text NOT NULL DEFAULT '[]'
  );
  CREATE INDEX ON runs (tree, is_live);
  CREATE INDEX ON runs (created_at) WHERE id = tree;
  CREATE TABLE events (run text COLLATE "C" REFERENCES runs ON DELETE CASCADE, seq integer, event text NOT NULL, PRIMARY KEY (run, seq));
  CREATE TABLE checkpoints (run text COLLATE "C" PRIMARY KEY REFERENCES runs ON DELETE CASCADE, key text NOT NULL, state text NOT NULL);
  CREATE TABLE inbox (run text COLLATE "C" REFERENCES runs ON DELETE CASCADE, number integer, id uuid UNIQUE, kind text NOT NULL, mail text NOT NULL, PRIMARY KEY (run, number));
  -- What a run and its descendants have spent. There is a row for each tree, each trial and each budget scope.
  CREATE TABLE totals (run text COLLATE "C" PRIMARY KEY REFERENCES runs ON DELETE CASCADE, steps integer NOT NULL DEFAULT 0, cost double precision NOT NULL DEFAULT 0);
  -- What a child has asked of its parent.
  CREATE TABLE questions (id uuid PRIMARY KEY, run text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE, question text NOT NULL, answer text);
  CREATE INDEX ON questions (run);
  -- "thing" is the path's file entry. It is null once the path is deleted.
  CREATE TABLE files (tree text REFERENCES trees ON DELETE CASCADE, path text COLLATE "C", thing text, version integer NOT NULL, PRIMARY KEY (tree, path));
  CREATE INDEX ON files (tree, version);
  -- "deflated" is null if the content is in the object store.
  CREATE TABLE contents (tree text REFERENCES trees ON DELETE CASCADE, digest text, deflated bytea, PRIMARY KEY (tree, digest));
  ALTER TABLE contents ALTER deflated SET STORAGE EXTERNAL;
  CREATE TABLE snapshots (run text COLLATE "C" REFERENCES runs ON DELETE CASCADE, number integer, record text NOT NULL, PRIMARY KEY (run, number));
  CREATE TABLE provider_holds (provider text PRIMARY KEY, until timestamptz NOT NULL);
  CREATE TABLE provider_slots (id uuid PRIMARY KEY, provider text NOT NULL, until timestamptz NOT NULL, run text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE);`,
];

export async function migrate({ query, transaction }: Postgres): Promise<void> {
  const [table] = await query<{ name: string | null }>("SELECT to_regclass('longrein_format') AS name");
  const [current] = table?.name ? await query<{ version: number }>('SELECT version FROM longrein_format') : [];
  if (current?.version === MIGRATIONS.length) return;
  await transaction(async (sql) => {
    await sql("SELECT pg_advisory_xact_lock(hashtext('longrein_format'))");
    await sql('CREATE TABLE IF NOT EXISTS longrein_format AS SELECT 0 AS version');
    const [{ version = 0 } = {}] = await sql<{ version: number }>('SELECT version FROM longrein_format');
    if (version > MIGRATIONS.length) {
      const formats = `format ${version}; this one reads up to ${MIGRATIONS.length}`;
      throw new UsageError(
        `The cluster's database was written by a newer Longrein (${formats}). Upgrade Longrein to use it.`,
      );
    }
    for (const migration of MIGRATIONS.slice(version)) await sql(migration);
    await sql('UPDATE longrein_format SET version = $1', MIGRATIONS.length);
  });
}
