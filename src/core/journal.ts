// The contract of the store that holds runs. It is asynchronous so that a database server can stand behind it.
import { BusyError } from '../util/errors.ts';
import type { StoredAttachment } from './attachments.ts';
import type { NewEvent, RunEvent } from './events.ts';

/** What never changes about a run, and is enough to find it. */
export interface RunHeader {
  id: string;
  folder: string;
  /** The path on record, if the folder has been moved and a link there leads to `folder`. It is not stored. */
  movedFrom?: string;
  /** The folder that the run was started in, if it works in a worktree. */
  origin?: string;
  /** For a fork: the folder that it was copied from, and those that that one is a copy of. */
  forkOf?: string[];
  /** The run leaves the folder alone, so other runs may work there meanwhile. */
  isGuest?: boolean;
  /** The run serves another, as a merge does, so it is never the `last` one. */
  isAuxiliary?: boolean;
  /** The run executes on a cluster. Only `runnerFor` and the journals read this. */
  isRemote?: boolean;
  createdAt: number;
}

export interface ApprovalAnswer {
  isAllowed: boolean;
  isAlways?: boolean;
  /** For a host: it stays open for the rest of the conversation. */
  isForSession?: boolean;
  by: string;
  reason?: string;
}

/** A call that needs an approval. */
export interface ApprovalRequest {
  run: string;
  ref: string;
  what: string;
  /** Present if the question is whether a command may reach this `--allow-host` value. */
  host?: string;
  /** What the answer "always" would allow in this project, in words. Absent if it would allow no more than this call. */
  always?: string;
  /** For a write or an edit: the hunks of its diff, with secrets masked. A line in square brackets says what is left out. */
  diff?: string;
}

/**
 * `withdraw` takes back the messages before it that the model has not had. `answered` tells the top run that a paused
 * child has an answer. `event` is for the run's driver, which records it.
 */
export type InboxMessage =
  | { kind: 'steer'; text: string; attachments?: StoredAttachment[] }
  | { kind: 'cancel' | 'compact' | 'withdraw' }
  | { kind: 'allow-host'; hosts: string[] }
  | { kind: 'answered'; run: string }
  | { kind: 'event'; event: NewEvent }
  | ({ kind: 'answer'; ref: string } & ApprovalAnswer);
export type StoredInboxMessage = InboxMessage & { number: number };

export interface Journal {
  /** Delete runs that are not being driven. `tidy` is given the store of each workspace that keeps some runs, and their ids. */
  remove(headers: RunHeader[], tidy: (store: Database, kept: string[]) => void): Promise<RunHeader[]>;
  /** The bytes that each run takes, by id, with its share of its workspace's snapshots and caches. */
  sizes(): Promise<Map<string, number>>;
  /** Newest first, without children. */
  list(): Promise<RunHeader[]>;
  find(id: string): Promise<RunHeader | undefined>;
  /** The run exists from the writer's first `append` on. Throws `BusyError` if another tree of runs is writing to its
   * folder. For a child that exists already, this takes its lease. */
  create(header: RunHeader, options?: LeaseOptions): Promise<RunWriter>;
  open(header: RunHeader): Promise<RunReader>;
  /**
   * Take the run's lease, and its folder's. Throws `BusyError` if a living process holds either. `session` is what the
   * caller has given to an earlier lease's `keepScratch`.
   */
  lease(header: RunHeader, session?: string, options?: LeaseOptions): Promise<RunWriter>;
}

export interface LeaseOptions {
  /** Leave the folder's lease to other runs. The run must change no file there until it has called `lockFolder`. */
  sharesFolder?: boolean;
  /** If a session is waiting for its next turn, leave `scratch` to it. `hasKeptScratch` then says so. */
  sparesSession?: boolean;
}

export type CacheScope = 'run' | 'tree' | 'workspace';

export interface RunReader {
  /**
   * Whether a real path is the journal's own, and if so whether this process may open it. It must never open a `locked`
   * one: closing any descriptor of a file frees the locks that the process holds on it.
   */
  owns(path: string): 'locked' | 'plain' | undefined;
  /** The real paths of the run's own folder, and of those that it shares with its tree and with the other runs of its workspace. */
  folders: Record<CacheScope, string>;
  /** The workspace's snapshots. Unlike a cache, it is never started anew. */
  snapshotStore(): Database;
  outputs: Outputs;
  /** For a run that is kept elsewhere: bring its outputs and snapshots here, where they can be read at once. */
  fetch?(): Promise<void>;
  /** A page of the events after `seq`; empty at the end. */
  events(seq: number): Promise<RunEvent[]>;
  /** The state saved under `key`, if that is the last one saved. */
  checkpoint(key: string): Promise<string | undefined>;
  inbox(after: number): Promise<StoredInboxMessage[]>;
  post(mail: InboxMessage): Promise<void>;
  /** Whether a living process holds the lease. */
  isLive(): Promise<boolean>;
  close(): Promise<void>;
}

export interface RunWriter extends RunReader {
  /** A private folder that is emptied whenever the lease changes hands. */
  scratch: string;
  /** Have `scratch` kept when this lease ends, for the next lease of that session. Without a session it is emptied again. */
  keepScratch?(session: string | undefined): void;
  /** The last lease was the same session's, so nobody has ended that session's processes or emptied `scratch`. */
  hasKeptScratch?: boolean;
  /** Takes the folder's lease, if `sharesFolder` has left it. Throws `BusyError` if another run holds it. */
  lockFolder?(): void;
  /**
   * All or nothing. Every append survives the death of the process; a `durable` one survives a power cut too.
   * Throws `BusyError` if the lease has passed to another process.
   */
  append(events: readonly RunEvent[], durable: boolean): Promise<void>;
  saveCheckpoint(key: string, state: string): Promise<void>;
  /** A database for what can be computed again. It is closed with the writer. */
  cache(name: string, scope: CacheScope): Database;
}

export type SqlValue = string | number | Uint8Array | null;

/** A synchronous SQLite connection. */
export interface Database {
  exec(sql: string): void;
  /** Each distinct SQL text is prepared once. */
  query<Row = Record<string, SqlValue>>(sql: string, ...values: SqlValue[]): Row[];
  transaction(work: () => void): void;
  close(): void;
}

/** How much of an output the model gets at once. */
export const MAX_EXCERPT_BYTES = 16_000;

/** The run's store for what is too large for an event, such as commands' output and images, by ref. */
export interface Outputs {
  path(ref: string): string;
  /** In bytes; 0 if there is no such output. */
  size(ref: string): number;
  /** `write` throws once the output has passed its quota, or the disk is full. The last bytes may be held back briefly, in case they begin a secret. */
  create(ref: string): { write(bytes: Uint8Array, onStored: () => void): void; flush(): void; close(): void };
  save(ref: string, content: Uint8Array | string): Promise<void>;
  /** Put a file for people into the run's folder. */
  publish(name: string, text: string): Promise<void>;
  /** Bytes `from` to `to`, or as many of them as there are. */
  slice(ref: string, from: number, to: number): Buffer;
  load(ref: string): Promise<Uint8Array | undefined>;
  /** The text from byte `from` on: all of it, or `limit` bytes from both ends and a line on how to get the rest. */
  excerpt(ref: string, options?: { from?: number; limit?: number }): string;
}

export async function* eventsAfter(reader: RunReader, seq: number): AsyncGenerator<RunEvent> {
  for (let page = await reader.events(seq); page.length; page = await reader.events(page.at(-1)?.seq ?? seq)) {
    yield* page;
  }
}

export const drivenElsewhere = (id: string): BusyError =>
  new BusyError(`Run ${id} is being driven by another process. Use "longrein steer" or "longrein cancel" to reach it.`);
