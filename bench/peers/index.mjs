// Installs the other harnesses, and then starts the comparison where it has no network but loopback.
import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { findProblemWithNode, installPeers, PEER_NODE, PEERS_FOLDER } from './harnesses.mjs';

function refuse(reason) {
  console.error(reason);
  process.exit(2);
}

function peers() {
  const { PATH, RUNS, SITTINGS = '3', INIT_CWD = '.' } = process.env;
  if (!/^\d+$/.test(SITTINGS)) refuse(`SITTINGS is "${SITTINGS}". Give a whole number, or 0 to time nothing.`);
  const isolated = ['--dev-bind', '/', '/', '--unshare-net', '--die-with-parent'];
  if (spawnSync('bwrap', [...isolated, 'true']).status !== 0)
    refuse('The other harnesses run only without a network, which needs Linux and a working bubblewrap (bwrap).');
  const problem = findProblemWithNode();
  if (problem) refuse(problem);
  installPeers();

  // npm runs its scripts in the checkout, and names the folder where it was started in INIT_CWD.
  const exports = RUNS?.split(',').map((path) => resolve(INIT_CWD, path)) ?? [];
  const command = [process.execPath, resolve(import.meta.dirname, 'compare.mjs'), SITTINGS, ...exports];
  const env = { PATH, PEERS_FOLDER, PEER_NODE };
  process.exitCode = spawnSync('bwrap', [...isolated, ...command], { env, stdio: 'inherit' }).status ?? 1;
}

export const PEER_COMPARISON = { peers };
