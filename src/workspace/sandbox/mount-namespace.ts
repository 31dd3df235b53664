// For commands that run unconfined but must see other files at some path: a mount namespace, and no other bounds.
import { spawn } from 'node:child_process';
import { UNATTENDED } from '../launcher.ts';
import { type Box, trustedProgram } from './box.ts';
import { substituteArguments } from './bubblewrap.ts';
import { type Backend, keeperArguments } from './keeper.ts';

export const mountNamespace = (box: Box): Backend => ({
  name: 'bubblewrap',
  async spawn() {
    const { env, tmp, limits, substitutes = [] } = box;
    const keeper = [trustedProgram('bash', box), ...keeperArguments(limits)];
    const namespace = ['--dev-bind', '/', '/', '--die-with-parent', ...substitutes.flatMap(substituteArguments)];
    const options = { env: { TMPDIR: tmp, ...env, ...UNATTENDED }, cwd: '/', detached: true };
    return { child: spawn(trustedProgram('bwrap', box), [...namespace, ...keeper], options) };
  },
});
