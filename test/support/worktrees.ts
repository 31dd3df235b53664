// Checkouts, virtual environments and versions of bubblewrap, for the tests of worktrees and clean rooms.
import { COMMIT } from './jobs.ts';
import { project, USUAL_PERMISSION } from './project.ts';

/** An environment at `path` with the workspace's src/ as an editable install, and a script `shop` that imports it. */
export function editableVenv(work, path) {
  work.sh(`python3 -m venv --without-pip ${path} && echo "$PWD/src" > "$(echo ${path}/lib/*/site-packages)/shop.pth"`);
  work.write(`${path}/bin/shop`, `#!${work.path(path)}/bin/python -B\nimport shop\n`, { mode: 0o755 });
  work.env.PYTHONDONTWRITEBYTECODE = '1';
}

const REFUSALS = { whole: undefined, 'without overlays': '*--overlay*', broken: '*' };

export function withBubblewrap(work, kind) {
  if (!REFUSALS[kind]) return;
  const script = `#!/bin/sh\ncase "$*" in ${REFUSALS[kind]}) echo refused >&2; exit 1 ;; esac\nexec /usr/bin/bwrap "$@"\n`;
  work.write('../bin/bwrap', script, { mode: 0o755 });
  work.env.PATH = `${work.path('../bin')}:${work.env.PATH}`;
}

/** A repository with `files` committed, and then the `ignored` files. */
export function checkout(files, ignored = {}, permission = USUAL_PERMISSION) {
  const work = project(files, permission);
  work.sh(`git init -q; ${COMMIT} Start`);
  for (const [name, content] of Object.entries(ignored)) work.write(name, content);
  return work;
}

/** The name and content of each file of the checkout, without git's own. */
export const fingerprint = (work) =>
  work.sh('find . -name .git -prune -o -type f -exec cksum {} + -o -type l -printf "%p %l\\n" | sort');
