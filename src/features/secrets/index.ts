// Makes the masker learn the secrets in files that a call may show, and denies calls that would use a mask in place of
// its secret. The journal does the masking itself.

import { defineFeature, deny } from '../../core/feature.ts';
import type { Host } from '../../core/host.ts';
import { MASK_PATTERN } from '../../core/secrets/masker.ts';
import { servicesOf } from '../../core/services.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';

const MASK_DENIAL =
  'Not run: "[masked secret: …]" stands for a value that is hidden from you, and would replace it or fail to match it. ' +
  'Let a command read the value from its file or variable. To change a file that has it, use edit and keep the mask as it is.';

/**
 * Tools that may be given a mask: `edit` and `write` restore a file's own secrets, and memory is meant to store masks.
 */
const TOOLS_THAT_ACCEPT_MASKS = ['edit', 'write', 'memory_save'];
const MAX_SEARCHED_CHARS = 40_000;
const MAX_PATHS = 200;

/** The words of a text that may be paths. */
function guessPaths(text: string, { workspace }: Host): string[] {
  const words = new Set(text.slice(0, MAX_SEARCHED_CHARS).match(/[^\s"'`:;,=<>|&()\\\0]+/g));
  const paths = [...words].filter((word) => word.length < 300 && /[./]\w/.test(word));
  return paths.slice(0, MAX_PATHS).map((path) => resolveHostPath(workspace, path));
}

export const secrets = defineFeature({
  name: 'secrets',

  beforeTool(_, { tool, readOnly, input }) {
    if (readOnly || TOOLS_THAT_ACCEPT_MASKS.includes(tool.name)) return {};
    return MASK_PATTERN.test(JSON.stringify(input)) ? { verdict: deny(MASK_DENIAL) } : {};
  },

  async aroundTool({ host }, { input: { path, command } }, run) {
    const { workspace } = host;
    const { secrets } = servicesOf(host).storage;
    const named = [
      ...(typeof path === 'string' ? [resolveHostPath(workspace, path)] : []),
      ...guessPaths(String(command ?? ''), host),
    ];
    await secrets.refresh(workspace.root, named);
    const result = await run();
    // Refresh again: the call may have written a file with secrets, and a search result names the files that it quotes.
    const quoted = result.text.slice(0, MAX_SEARCHED_CHARS).match(/^[^\s:]{1,300}(?=:)/gm) ?? [];
    await secrets.refresh(workspace.root, [...named, ...guessPaths(quoted.join(' '), host)]);
    return result;
  },
});
