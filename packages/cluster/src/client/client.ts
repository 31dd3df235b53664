// The cluster as the command line sees it: its runs beside the local ones, and a way to start and follow them.

import { CANCELLED } from '../../../../src/core/events.ts';
import type { Journal, RunHeader } from '../../../../src/core/journal.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import type { Cluster } from '../cluster.ts';
import { endIfQueued, remind } from '../hand-over.ts';
import { postgresJournal } from '../postgres/journal.ts';
import { createClusterRunner } from './runner.ts';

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
    async lease(header, session) {
      if (header.isRemote) await remind(cluster, header.id);
      return of(header).lease(header, session);
    },
  };
  return { ...local, journal, cluster: createClusterRunner(cluster) };
}
