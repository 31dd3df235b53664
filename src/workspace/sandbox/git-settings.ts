// Overrides those of the user's git settings that cannot work in the sandbox: signing with keys that are hidden, and their proxy.
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { realPathOf } from './cache-folders.ts';
import { accessIn, repositoryOf } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';
import { textOf } from './user-settings.ts';

const UNSIGNED = ['commit.gpgSign', 'tag.gpgSign', 'tag.forceSignAnnotated', 'push.gpgSign'];

/**
 * Variables that add to the settings in `inherited`. They would also bind the repositories of a project's own tests, so
 * they are set only where the user's files may need it. A file that includes another may.
 */
export function gitSettings(box: SandboxSpec, inherited: Workspace['env']): Record<string, string> {
  const { env, home, root, mounts } = box;
  const files = [
    env.GIT_CONFIG_SYSTEM ?? '/etc/gitconfig',
    env.GIT_CONFIG_GLOBAL ?? join(home, '.gitconfig'),
    join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'git/config'),
    join(repositoryOf(root) ?? join(root, '.git'), 'config'),
  ];
  const given = Object.entries(inherited).flatMap(([name, value]) => (name.startsWith('GIT_CONFIG_') ? [value] : []));
  const text = [...files.map((file) => textOf(file)), ...given].join('\n');
  const keys = join(home, /format\s*=\s*ssh/i.test(text) ? '.ssh' : '.gnupg');
  const canSign = accessIn(mounts, realPathOf(keys)) !== 'hidden';

  const pairs = [
    ...(!canSign && /gpgsign|forcesign|\[include/i.test(text) ? UNSIGNED.map((key) => [key, 'false']) : []),
    ...(inherited.https_proxy && /^\s*proxy\s*=/im.test(text) ? [['http.proxy', inherited.https_proxy]] : []),
  ];
  if (!pairs.length) return {};
  const first = Number(inherited.GIT_CONFIG_COUNT) || 0;
  return Object.fromEntries([
    ['GIT_CONFIG_COUNT', `${first + pairs.length}`],
    ...pairs.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]),
  ]);
}
