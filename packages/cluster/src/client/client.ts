// The cluster as the command line sees it: its runs beside the local ones, and a way to start and follow them.

import { CANCELLED } from '../../../../src/core/events.ts';
import type { Journal, RunHeader } from '../../../../src/core/journal.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import type { Cluster } from '../cluster.ts';
import { endIfQueued, ensureScheduled } from '../hand-over.ts';
import { createPostgresJournal } from '../postgres/journal.ts';
import { createClusterRunner } from './runner.ts';

export function withCluster(cluster: Cluster, local: AppContext): AppContext {
  const clusterJournal = createPostgresJournal(cluster, local.masker.all);
  const journalOf = ({ isRemote }: RunHeader): Journal => (isRemote ? clusterJournal : local.journal);
  const journal: Journal = {
    ...local.journal,
    async list() {
      const headers = [...(await local.journal.list()), ...(await clusterJournal.list())];
      return headers.sort((a, b) => b.createdAt - a.createdAt);
    },
    find: async (id) => (await local.journal.find(id)) ?? clusterJournal.find(id),
    create: (header, options) => journalOf(header).create(header, options),
    async open(header) {
      const reader = await journalOf(header).open(header);
      if (!header.isRemote) return reader;
      await rescheduleIfQueued(cluster, header.id);
      const post: typeof reader.post = async (mail) => {
        await reader.post(mail);
        if (mail.kind === 'cancel') await endIfQueued(cluster, header.id, CANCELLED);
      };
      return { ...reader, post };
    },
    async lease(header, session, options) {
      if (header.isRemote) await ensureScheduled(cluster, header.id);
      return journalOf(header).lease(header, session, options);
    },
  };
  return { ...local, journal, cluster: createClusterRunner(cluster) };
}

/**
 * A top run that no worker has claimed may have no workflow. Reading the run must still work while Temporal is down.
 */
async function rescheduleIfQueued(cluster: Cluster, id: string): Promise<void> {
  const queued = await cluster.postgres.query(
    'SELECT 1 FROM runs WHERE id = $1 AND id = tree AND is_live AND fence = turn',
    id,
  );
  if (!queued.length) return;
  const scheduler = await cluster.scheduler();
  try {
    await scheduler.check();
  } catch {
    return;
  }
  await ensureScheduled(cluster, id);
}
