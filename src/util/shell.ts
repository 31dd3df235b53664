// Builds shell command lines in which text stays text.

export const quoted = (text: string): string => `'${text.replaceAll('\0', '').replaceAll("'", "'\\''")}'`;

/**
 * Wraps `command` so that it gets `env`, and `input` on its stdin. It runs in a subshell, so an `exit` ends only that.
 */
export function fed(command: string, input: string, env: Record<string, string> = {}): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quoted(value)}\n`);
  return `(${exports.join('')}eval ${quoted(command)}) <<<${quoted(input)}`;
}

const STREAM_SEPARATOR = '\n\x1e';

/**
 * A command's stdout and stderr are stored as one output. This buffers stderr in `file` and prints it last, after a
 * separator, so that the two can be split again.
 */
export const withStreamsApart = (command: string, file: string): string =>
  `${command} 2>${quoted(file)}; __code=$?; printf %s ${quoted(STREAM_SEPARATOR)}; [ ! -s ${quoted(file)} ] || cat ${quoted(file)}; rm -f ${quoted(file)}; exit $__code`;

export function streamsOf(output: string): { stdout: string; stderr: string } {
  const [stdout = '', ...rest] = output.split(STREAM_SEPARATOR);
  return { stdout, stderr: rest.join('').trim() };
}
