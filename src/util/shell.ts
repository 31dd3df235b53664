// Builds shell command lines in which text stays text.

export const shellQuote = (text: string): string => `'${text.replaceAll('\0', '').replaceAll("'", "'\\''")}'`;

/**
 * Wraps `command` so that it gets `env`, and `input` on its stdin. It runs in a subshell, so an `exit` ends only that.
 */
export function withStdinAndEnv(command: string, input: string, env: Record<string, string> = {}): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}\n`);
  return `(${exports.join('')}eval ${shellQuote(command)}) <<<${shellQuote(input)}`;
}

const STREAM_SEPARATOR = '\n\x1e';

/**
 * A command's stdout and stderr are stored as one output. This buffers stderr in `file` and prints it last, after a
 * separator, so that the two can be split again.
 */
export const withSeparateStderr = (command: string, file: string): string =>
  `${command} 2>${shellQuote(file)}; __code=$?; printf %s ${shellQuote(STREAM_SEPARATOR)}; [ ! -s ${shellQuote(file)} ] || cat ${shellQuote(file)}; rm -f ${shellQuote(file)}; exit $__code`;

export function splitStreams(output: string): { stdout: string; stderr: string } {
  const [stdout = '', ...rest] = output.split(STREAM_SEPARATOR);
  return { stdout, stderr: rest.join('').trim() };
}
