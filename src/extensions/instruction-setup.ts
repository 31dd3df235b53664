// Gathers what the `instructions` feature needs to know of the user: where the personal files are, and what is trusted.
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import type { UserContext } from '../core/user-context.ts';
import type { InstructionSetup } from '../features/instructions/find.ts';
import { readInstructions } from '../features/instructions/read.ts';
import { readDataText } from '../formats/user-files.ts';
import { type ClaudeSettingsFile, textsOf } from '../settings/claude-settings.ts';
import { claudeDirectory, codexDirectory, configDirectory, MANAGED_CLAUDE_DIRECTORY } from '../settings/folders.ts';
import { openProjectStore } from '../settings/project.ts';
import { messageOf } from '../util/errors.ts';
import { ancestorsAndSelf, foldersFromRepositoryRoot, isInside, realPathOf, statOf } from '../util/paths.ts';

/** With `trust`, the files outside the repository that its instructions now import are recorded as trusted. */
export async function loadInstructionSetup(
  { folder, env, home }: UserContext,
  settings: ClaudeSettingsFile[],
  trust: boolean,
  warn: (text: string) => void,
): Promise<InstructionSetup> {
  const userHome = realPathOf(env.HOME || homedir());
  const folders = foldersFromRepositoryRoot(folder);
  const [top = folder] = folders;
  const store = openProjectStore(home, top);
  const setup: InstructionSetup = {
    user: {
      home: userHome,
      managed: MANAGED_CLAUDE_DIRECTORY,
      claude: claudeDirectory(env),
      codex: codexDirectory(env),
      longrein: configDirectory(env),
    },
    // Above the home directory, and in a place such as /tmp, a file may be anybody's.
    outerFolders: ancestorsAndSelf(top).filter((each) => each !== top && isInside(userHome, each)),
    fallbackNames: await readFallbackNames(join(codexDirectory(env), 'config.toml'), warn),
    excludes: settings.flatMap(({ value, scope }) =>
      textsOf(value.claudeMdExcludes).map((glob) => ({ glob, isUsers: scope !== 'project' })),
    ),
    trustedFiles: store.trustedImports(),
  };
  // A trusted file may import further ones, which the next round finds.
  while (trust) {
    const files = await readInstructions(folders, setup, { root: folder, mayRead: () => true });
    const more = files.flatMap(({ untrustedPath }) => untrustedPath ?? []);
    if (!more.length) break;
    setup.trustedFiles = [...setup.trustedFiles, ...more];
    store.trustImports(setup.trustedFiles);
  }
  return setup;
}

/** The names that Codex tries in a folder that has no AGENTS.md. */
async function readFallbackNames(path: string, warn: (text: string) => void): Promise<string[]> {
  try {
    const text = statOf(path) ? readDataText(path) : '';
    if (!text.includes('project_doc_fallback_filenames')) return [];
    const { value } = (await import('../formats/toml.ts')).parseTomlData(text, path);
    return textsOf(value.project_doc_fallback_filenames).map((name) => basename(name));
  } catch (error) {
    warn(`Codex's other names for AGENTS.md are not used. ${messageOf(error)}`);
    return [];
  }
}
