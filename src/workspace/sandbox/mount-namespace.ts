// For commands that run unconfined but must see other files at some path: a mount namespace, and no other bounds.
import { spawn } from 'node:child_process';
import { UNATTENDED } from '../process/launcher.ts';
import { substituteArguments } from './bubblewrap.ts';
import { type SandboxSpec, trustedProgram } from './spec.ts';
import { type Backend, keeperArguments } from './supervisor.ts';

export const mountNamespace = (box: SandboxSpec): Backend => ({
  name: 'bubblewrap',
  async spawn() {
    const { env, tmp, limits, substitutes = [] } = box;
    const keeper = [trustedProgram('bash', box), ...keeperArguments(limits)];
    const namespace = ['--dev-bind', '/', '/', '--die-with-parent', ...substitutes.flatMap(substituteArguments)];
    const options = { env: { TMPDIR: tmp, ...env, ...UNATTENDED }, cwd: '/', detached: true };
    return { child: spawn(trustedProgram('bwrap', box), [...namespace, ...keeper], options) };
  },
});
