// Keeps a project's skills, commands and roles from being links to the user's other files, whose text would then go
// into the prompt unasked.
import type { UserContext } from '../core/user-context.ts';
import { openProjectStore } from '../settings/project.ts';
import { foldersFromRepositoryRoot, isInside, realPathOf } from '../util/paths.ts';
import { formatList } from '../util/text.ts';

interface LinkGuard {
  /** Whether the file lies in the repository or in one of `openFolders`, or is trusted. */
  admits(file: string): boolean;
  /** One warning for all the files that were not admitted. */
  warnings(): string[];
}

/** With `trust`, each outside file is recorded as trusted. */
export function createLinkGuard({ folder, home }: UserContext, openFolders: string[], trust: boolean): LinkGuard {
  const [top = folder] = foldersFromRepositoryRoot(folder);
  const store = openProjectStore(home, top);
  const inside = [top, ...openFolders].map((each) => realPathOf(each));
  const refused = new Set<string>();
  return {
    admits(file) {
      const real = realPathOf(file);
      if (inside.some((each) => isInside(each, real)) || store.trustedImports().includes(real)) return true;
      if (trust) store.trustImports([...store.trustedImports(), real]);
      else refused.add(real);
      return trust;
    },
    warnings: () =>
      refused.size
        ? [
            `The project's skills, commands or roles link to files outside it, which are not used: ${formatList([...refused], 5)}. To use them, pass --trust once.`,
          ]
        : [],
  };
}
