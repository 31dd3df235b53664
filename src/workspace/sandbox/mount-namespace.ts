// A backend for commands that run unconfined but must see substitute files at some paths: a mount namespace, and no
// other isolation.
import { spawn } from 'node:child_process';
import { UNATTENDED_ENV } from '../process/launcher.ts';
import { substituteArguments } from './bubblewrap.ts';
import { findTrustedProgram, type SandboxSpec } from './spec.ts';
import { type SandboxBackend, supervisorArguments } from './supervisor.ts';

export const createMountNamespaceBackend = (spec: SandboxSpec): SandboxBackend => ({
  name: 'bubblewrap',
  async spawn() {
    const { env, tmp, limits, substitutes = [] } = spec;
    const supervisor = [findTrustedProgram('bash', spec), ...supervisorArguments(limits)];
    const namespace = ['--dev-bind', '/', '/', '--die-with-parent', ...substitutes.flatMap(substituteArguments)];
    const options = { env: { TMPDIR: tmp, ...env, ...UNATTENDED_ENV }, cwd: '/', detached: true };
    return { child: spawn(findTrustedProgram('bwrap', spec), [...namespace, ...supervisor], options) };
  },
});
