// The git settings that a run may leave behind. None of them names a program, or a place from which git would take one.
import type { GitConfigEntry } from './config-file.ts';

/** `*` stands for a subsection. */
const NAMES_BY_SECTION: Record<string, string> = {
  core: `repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol safecrlf
    quotepath sparsecheckout sparsecheckoutcone sharedrepository compression abbrev whitespace untrackedcache longpaths
    preloadindex commitgraph multipackindex trustctime checkstat commentchar excludesfile`,
  extensions: 'objectformat compatobjectformat refstorage worktreeconfig relativeworktrees preciousobjects',
  user: 'name email useconfigonly',
  author: 'name email',
  committer: 'name email',
  init: 'defaultbranch',
  index: 'sparse version',
  feature: 'manyfiles',
  'remote.*': 'fetch push mirror tagopt prune prunetags promisor partialclonefilter skipdefaultupdate gh-resolved',
  'branch.*': 'merge rebase description vscode-merge-base github-pr-owner-number github-pr-base-branch',
  branch: 'autosetupmerge autosetuprebase sort',
  'submodule.*': 'active branch ignore shallow fetchrecursesubmodules',
  submodule: 'active recurse',
  commit: 'gpgsign verbose cleanup',
  tag: 'gpgsign forcesignannotated sort',
  pull: 'rebase ff',
  push: 'default autosetupremote followtags',
  fetch: 'prune prunetags',
  merge: 'ff conflictstyle renames',
  rebase: 'autostash autosquash updaterefs',
  rerere: 'enabled autoupdate',
  diff: 'renames algorithm',
  status: 'showuntrackedfiles short branch',
  log: 'date decorate',
  color: 'ui diff status branch',
  receive: 'denycurrentbranch denynonfastforwards denydeletes',
  gc: 'auto autodetach',
  maintenance: 'auto',
  lfs: 'repositoryformatversion',
  'lfs.*': 'access locksverify',
};

const HARMLESS_KEYS = new Set(
  Object.entries(NAMES_BY_SECTION).flatMap(([section, names]) =>
    names.split(/\s+/).map((name) => `${section}.${name}`),
  ),
);

/** A URL that git handles itself. For `NAME::…` and for any other scheme, git runs a helper program of that name. */
const PLAIN_URL = /^(?:(?:https?|ssh|git|file):\/\/(?!-)|(?!-|[^/]*::|[^/]*:\/\/))[^\n]*$/;
const IS_OFF = /^(?:false|no|off|0|)$/i;

/** Settings that are harmless only with certain values. */
const HARMLESS_VALUES: Record<string, RegExp> = {
  'core.fsmonitor': IS_OFF,
  'core.hookspath': /^\/dev\/null$/,
  'remote.*.url': PLAIN_URL,
  'remote.*.pushurl': PLAIN_URL,
  'remote.pushdefault': PLAIN_URL,
  'branch.*.remote': PLAIN_URL,
  'branch.*.pushremote': PLAIN_URL,
  'submodule.*.url': PLAIN_URL,
  'submodule.*.update': /^(?:checkout|rebase|merge|none)$/,
};

/** `isWritable` says whether the run may write to a path, which is given relative to the git directory. */
export function isHarmless({ key, value = 'true' }: GitConfigEntry, isWritable: (path: string) => boolean): boolean {
  // Submodules need this setting. If it pointed outside the run's reach, the user's next checkout would write there.
  if (key === 'core.worktree') return isWritable(value);
  const [, subsection = ''] = /\.(.*)\./s.exec(key) ?? [];
  // Git takes the name of a remote that has no URL as its URL.
  if (key.startsWith('remote.') && !PLAIN_URL.test(subsection)) return false;
  const general = key.replace(/\..*\./s, '.*.');
  return HARMLESS_KEYS.has(general) || HARMLESS_VALUES[general]?.test(value) === true;
}
