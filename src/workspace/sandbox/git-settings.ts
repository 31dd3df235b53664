// Overrides the user's git settings that cannot work in the sandbox: signing with hidden keys, and the user's proxy.
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { realPathOf } from '../../util/paths.ts';
import { accessAt, findGitCommonDir } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';
import { readTextOrEmpty } from './user-settings.ts';

const SIGNING_KEYS = ['commit.gpgSign', 'tag.gpgSign', 'tag.forceSignAnnotated', 'push.gpgSign'];

/**
 * Returns GIT_CONFIG_* variables that extend those in `inherited`. They would also affect repositories that a project's
 * tests create, so they are set only if the user's config mentions signing or a proxy. A config that includes another
 * file is assumed to turn signing on.
 */
export function gitOverrideVariables(spec: SandboxSpec, inherited: Workspace['env']): Record<string, string> {
  const { env, home, root, mounts } = spec;
  const files = [
    env.GIT_CONFIG_SYSTEM ?? '/etc/gitconfig',
    env.GIT_CONFIG_GLOBAL ?? join(home, '.gitconfig'),
    join(env.XDG_CONFIG_HOME ?? join(home, '.config'), 'git/config'),
    join(findGitCommonDir(root) ?? join(root, '.git'), 'config'),
  ];
  const inheritedValues = Object.entries(inherited).flatMap(([name, value]) =>
    name.startsWith('GIT_CONFIG_') ? [value] : [],
  );
  const configText = [...files.map((file) => readTextOrEmpty(file)), ...inheritedValues].join('\n');
  const keyFolder = join(home, /format\s*=\s*ssh/i.test(configText) ? '.ssh' : '.gnupg');
  const canSign = accessAt(mounts, realPathOf(keyFolder)) !== 'hidden';

  const overrides = [
    ...(!canSign && /gpgsign|forcesign|\[include/i.test(configText) ? SIGNING_KEYS.map((key) => [key, 'false']) : []),
    ...(inherited.https_proxy && /^\s*proxy\s*=/im.test(configText) ? [['http.proxy', inherited.https_proxy]] : []),
  ];
  if (!overrides.length) return {};
  const firstIndex = Number(inherited.GIT_CONFIG_COUNT) || 0;
  return Object.fromEntries([
    ['GIT_CONFIG_COUNT', `${firstIndex + overrides.length}`],
    ...overrides.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${firstIndex + index}`, key],
      [`GIT_CONFIG_VALUE_${firstIndex + index}`, value],
    ]),
  ]);
}
