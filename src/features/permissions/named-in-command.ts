// Finds the files and hosts that a command line names, so that path and host rules apply to them even without a
// sandbox.

import { basename, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { resolveHostPath } from '../../workspace/files/workspace-paths.ts';
import { type CommandLine, invocationsOf } from '../../workspace/syntax/command-line.ts';

const MAX_WORKING_DIRS = 20;
const READS_NO_FILE = /^(?:echo|printf|ls|test|\[|stat|cd|pushd)$/;
const WRITES_EACH_OPERAND = /^(?:rm|rmdir|unlink|mv|touch|mkdir|tee|truncate|shred|chmod|chown)$/;
const WRITES_LAST_OPERAND = /^(?:cp|ln|install|rsync)$/;
const NETWORK_PROGRAMS = /^(?:curl|wget|ssh|scp|sftp|rsync|nc|ncat|telnet|ping|git|psql|mysql)$/;

/** The arguments that may name a file or a host: operands, `@file`, and the values of `--option=value` and `key=value`. */
function operandsOf(args: string[]): string[] {
  return args.flatMap((arg) => {
    const value = /^-*[\w-]+=(.+)$/s.exec(arg)?.[1];
    if (value !== undefined) return [value];
    return arg.startsWith('-') ? [] : [arg.replace(/^@/, '')];
  });
}

function pathsWrittenBy([program = '', ...args]: string[]): string[] {
  const name = basename(program);
  const operands = operandsOf(args);
  const editsInPlace = /^(?:sed|perl)$/.test(name) && args.some((arg) => /^-[a-z]*i|^--in-place/.test(arg));
  if (editsInPlace || WRITES_EACH_OPERAND.test(name)) return operands;
  if (name === 'dd') return operandsOf(args.filter((arg) => arg.startsWith('of=')));
  const last = WRITES_LAST_OPERAND.test(name) ? operands.pop() : undefined;
  return last ? [last, ...operands.map((source) => join(last, basename(source)))] : [];
}

/**
 * The absolute paths that the line may read and write. A relative path is resolved against the shell's working
 * directory, and also against each directory that the line changes to.
 */
export function findNamedPaths(
  { commands, reads, writes }: CommandLine,
  workspace: Workspace,
  shellDir: string,
): { read: string[]; written: string[] } {
  const invocations = commands.flatMap(invocationsOf);
  const workingDirs = [shellDir];
  const resolveName = (name: string): string[] => {
    const path = name.replace(/^\$(?:HOME|\{HOME\})(?=\/|$)/, '~').replace(/^\$(?:PWD|\{PWD\})\//, '');
    return workingDirs.map((folder) =>
      resolveHostPath(workspace, isAbsolute(path) || /^~(?:\/|$)/.test(path) ? path : join(folder, path)),
    );
  };
  for (const [program = '', ...args] of invocations)
    if (/^(?:cd|pushd)$/.test(program) && workingDirs.length < MAX_WORKING_DIRS)
      workingDirs.push(...operandsOf(args).flatMap(resolveName));

  const readers = commands.filter(([program = '']) => !READS_NO_FILE.test(program));
  const named = [...reads, ...readers.flatMap(([, ...args]) => operandsOf(args))];
  return {
    // A word counts as read only if it is a glob or an existing file. That leaves out, say, a pattern for grep.
    read: [...new Set(named)].flatMap((name) =>
      resolveName(name).filter((path) => /^[^\s]*\*/.test(name) || statOf(path)),
    ),
    written: [...new Set([...writes, ...invocations.flatMap(pathsWrittenBy)])].flatMap(resolveName),
  };
}

export function findNamedUrls({ commands }: CommandLine): URL[] {
  const texts = commands.flatMap(invocationsOf).flatMap(([program = '', ...args]) => {
    if (READS_NO_FILE.test(program)) return [];
    return operandsOf(args).flatMap((word) => {
      if (/^[a-z][\w+]*:\/\//i.test(word)) return word;
      return NETWORK_PROGRAMS.test(basename(program)) ? `http://${word.replace(/:(?!\d).*/s, '')}` : [];
    });
  });
  return texts.flatMap((text) => (URL.canParse(text) ? new URL(text) : []));
}
