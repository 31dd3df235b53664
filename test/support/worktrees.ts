// Virtual environments, and versions of bubblewrap, for the tests of worktrees and clean rooms.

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
