// Makes copied files work at their new path. Installers write absolute paths into symlinks, scripts and editable
// installs.
import { chmodSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { shellQuote } from '../../util/shell.ts';
import type { CopiedFile } from './copy.ts';
import { type PathMapping, remapPath, remapPathsInText } from './path-mapping.ts';

const MAX_REWRITTEN_BYTES = 1e6;
/** Older kernels truncate a longer shebang line. */
const MAX_SHEBANG_BYTES = 127;

const FILES_WITH_PATHS = [
  // Scripts: a virtual environment's, with `activate`, and the shims of pnpm and Composer.
  /\/\.?bin\/[^/]+$/,
  /\/pyvenv\.cfg$/,
  // Editable installs, and the import hooks that setuptools, hatch, meson and scikit-build write for them.
  /\/site-packages\/(?:[^/]+\.(?:pth|egg-link)|_[^/]*\.py|[^/]+\.dist-info\/direct_url\.json)$/,
  /\/node_modules\/\.[^/]+\.(?:json|yaml)$/,
  /\/\.dart_tool\/package_config\.json$/,
  /\/\.env(?:rc|\.[^/]*)?$/,
];

export function relocateCopiedFiles(copied: CopiedFile[], moves: PathMapping[]): void {
  for (const file of copied) {
    if (file.isLink) retargetSymlink(file, moves);
    else if (FILES_WITH_PATHS.some((pattern) => pattern.test(file.target))) rewritePaths(file.target, moves);
  }
}

/** Points a copied symlink at the copy of its original target, or at the original target if that was not copied. */
export function retargetSymlink({ source, target }: CopiedFile, moves: PathMapping[]): void {
  const linkText = readlinkSync(target);
  const wanted = remapPath(resolve(dirname(source), linkText), moves);
  if (wanted === resolve(dirname(target), linkText)) return;
  rmSync(target);
  symlinkSync(wanted, target);
}

function rewritePaths(path: string, moves: PathMapping[]): void {
  const { size, mode } = statSync(path);
  if (size > MAX_REWRITTEN_BYTES) return;
  const bytes = readFileSync(path);
  const text = bytes.toString();
  if (bytes.includes(0) || !bytes.equals(Buffer.from(text))) return;
  const moved = withMovedShebang(text, moves) ?? remapPathsInText(text, moves);
  if (moved === text) return;
  chmodSync(path, mode | 0o200);
  writeFileSync(path, moved);
}

/**
 * If the new path of a script's Python is too long for a shebang or contains a space, returns the script with a header
 * that sh runs and Python skips.
 */
function withMovedShebang(script: string, moves: PathMapping[]): string | undefined {
  const [line = '', python = ''] = /^#!(\/\S*\/python[\d.]*)\n/.exec(script) ?? [];
  const moved = remapPath(python, moves);
  if (moved === python || (!/\s/.test(moved) && Buffer.byteLength(`#!${moved}`) <= MAX_SHEBANG_BYTES)) return undefined;
  return `#!/bin/sh\n""":"\nexec ${shellQuote(moved)} "$0" "$@"\n"""\n${remapPathsInText(script.slice(line.length), moves)}`;
}
