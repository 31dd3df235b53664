// Putting text into a shell's command line so that it stays text.

export const quoted = (text: string): string => `'${text.replaceAll('\0', '').replaceAll("'", "'\\''")}'`;

/** `command` with these variables, and with `input` on its stdin. It has a shell of its own to exit from. */
export function fed(command: string, input: string, env: Record<string, string> = {}): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quoted(value)}\n`);
  return `(${exports.join('')}eval ${quoted(command)}) <<<${quoted(input)}`;
}

const BETWEEN_STREAMS = '\n\x1e';

/** A command has one output. This puts its stderr after its stdout, for `streamsOf` to part them again. */
export const withStreamsApart = (command: string, file: string): string =>
  `${command} 2>${quoted(file)}; __code=$?; printf %s ${quoted(BETWEEN_STREAMS)}; [ ! -s ${quoted(file)} ] || cat ${quoted(file)}; rm -f ${quoted(file)}; exit $__code`;

export function streamsOf(output: string): { stdout: string; stderr: string } {
  const [stdout = '', ...rest] = output.split(BETWEEN_STREAMS);
  return { stdout, stderr: rest.join('').trim() };
}
