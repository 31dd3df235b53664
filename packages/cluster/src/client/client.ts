// The cluster as the command line sees it: its runs beside the local ones, and a way to start and follow them.
import type { Cluster } from '../cluster.ts';
import { endIfQueued, handOver, remind } from '../hand-over.ts';
import {
  type AppContext,
  CANCELLED,
  type Journal,
  messageOf,
  type Remote,
  type RunHeader,
  say,
  tail,
  UsageError,
} from '../kit.ts';
import { postgresJournal } from '../postgres/journal.ts';
import { bringHome } from './pull-result.ts';
import { send } from './send.ts';

const QUEUED_MS = 15_000;

export function withCluster(cluster: Cluster, local: AppContext): AppContext {
  const theirs = postgresJournal(cluster, local.masker.all);
  const of = ({ isRemote }: RunHeader): Journal => (isRemote ? theirs : local.journal);
  const journal: Journal = {
    ...local.journal,
    list: async () =>
      [...(await local.journal.list()), ...(await theirs.list())].sort((a, b) => b.createdAt - a.createdAt),
    find: async (id) => (await local.journal.find(id)) ?? theirs.find(id),
    create: (header) => of(header).create(header),
    async open(header) {
      const reader = await of(header).open(header);
      if (!header.isRemote) return reader;
      const isQueued = 'SELECT 1 FROM runs WHERE id = $1 AND id = tree AND is_live AND fence = turn';
      if ((await cluster.postgres.query(isQueued, header.id)).length)
        await (await cluster.scheduler()).check().then(
          () => remind(cluster, header.id),
          () => {},
        );
      const post: typeof reader.post = async (mail) => {
        await reader.post(mail);
        if (mail.kind === 'cancel') await endIfQueued(cluster, header.id, CANCELLED);
      };
      return { ...reader, post };
    },
    async lease(header) {
      if (header.isRemote) await remind(cluster, header.id);
      return of(header).lease(header);
    },
  };
  const app: AppContext = { ...local, journal, remote: remoteFor(cluster, () => app) };
  return app;
}

function remoteFor(cluster: Cluster, siteNow: () => AppContext): Remote {
  let leftOut: string[] = [];
  return {
    async place(id, program) {
      await (await cluster.scheduler()).check();
      const sent = await send(cluster, siteNow(), id, program);
      leftOut = sent.leftOut;
      return sent;
    },

    async handOver(prepared, sessionOptions) {
      const { header, state, features } = prepared;
      const { app, listener = () => {} } = sessionOptions;
      await handOver(cluster, prepared, sessionOptions, () => ({
        treeSettings: state.settings,
        isProgram: Boolean(state.program),
        leftOut,
      }));
      const queued = setTimeout(() => say('It is waiting for a free worker. "longrein worker" starts one.'), QUEUED_MS);
      const heard: typeof listener = (...args) => {
        clearTimeout(queued);
        listener(...args);
      };
      const finished = tail(app, header, heard, state.seq).then(async ({ state: last }) => {
        clearTimeout(queued);
        const notes = await bringHome(cluster, app, header, last.task).catch((error) => [
          `The result is not home: ${messageOf(error)}\nTo try again: longrein cluster pull ${header.id}`,
        ]);
        for (const note of notes) say(note);
        return last;
      });
      function stop(): void {
        say(
          `\nThe run goes on, on the cluster. "longrein attach ${header.id}" follows it, and "longrein cancel ${header.id}" stops it.`,
        );
        process.exit(130);
      }
      return { features, finished, stop };
    },

    join: () => Promise.reject(new UsageError("A run's children are started by its worker.")),
  };
}
