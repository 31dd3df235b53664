// Installs the other harnesses, and then starts the comparison where it has no network but loopback.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findProblemWithNode, installPeers, PEER_NODE, PEERS_FOLDER } from './harnesses.mjs';

/**
 * No network, none of the user's services, and every file read-only. /proc stays the host's: for root, bubblewrap covers
 * parts of a new one, and Longrein's own sandbox could then not start inside this one.
 */
const ISOLATION = '--ro-bind / / --dev /dev --bind /proc /proc --tmpfs /run --unshare-net --die-with-parent'.split(' ');

function refuse(reason) {
  console.error(reason);
  process.exit(2);
}

function peers() {
  const { PATH, RUNS, SITTINGS = '3', INIT_CWD = '.' } = process.env;
  if (!/^\d+$/.test(SITTINGS)) refuse(`SITTINGS is "${SITTINGS}". Give a whole number, or 0 to time nothing.`);
  if (spawnSync('bwrap', [...ISOLATION, 'true']).status !== 0)
    refuse('The other harnesses run only without a network, which needs Linux and a working bubblewrap (bwrap).');
  const problem = findProblemWithNode();
  if (problem) refuse(problem);
  installPeers();

  // npm runs its scripts in the checkout, and names the folder where it was started in INIT_CWD.
  const exports = RUNS?.split(',').map((path) => resolve(INIT_CWD, path)) ?? [];
  const command = [process.execPath, resolve(import.meta.dirname, 'compare.mjs'), SITTINGS, ...exports];
  // On the disk, since a journal's commits would cost nothing in memory.
  const scratch = mkdtempSync(join(PEERS_FOLDER, 'scratch-'));
  const env = { PATH, PEERS_FOLDER, PEER_NODE, TMPDIR: scratch };
  const { status } = spawnSync('bwrap', [...ISOLATION, '--bind', scratch, scratch, ...command], {
    env,
    stdio: 'inherit',
  });
  rmSync(scratch, { recursive: true, force: true });
  process.exitCode = status ?? 1;
}

export const PEER_COMPARISON = { peers };
