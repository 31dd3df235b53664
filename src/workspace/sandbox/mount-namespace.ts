// A backend for commands that run unconfined but must see substitute files at some paths: a mount namespace, and no
// other isolation.
import { spawn } from 'node:child_process';
import { UNATTENDED } from '../process/launcher.ts';
import { substituteArguments } from './bubblewrap.ts';
import { type SandboxSpec, trustedProgram } from './spec.ts';
import { type Backend, keeperArguments } from './supervisor.ts';

export const mountNamespace = (spec: SandboxSpec): Backend => ({
  name: 'bubblewrap',
  async spawn() {
    const { env, tmp, limits, substitutes = [] } = spec;
    const keeper = [trustedProgram('bash', spec), ...keeperArguments(limits)];
    const namespace = ['--dev-bind', '/', '/', '--die-with-parent', ...substitutes.flatMap(substituteArguments)];
    const options = { env: { TMPDIR: tmp, ...env, ...UNATTENDED }, cwd: '/', detached: true };
    return { child: spawn(trustedProgram('bwrap', spec), [...namespace, ...keeper], options) };
  },
});
