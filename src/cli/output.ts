// Writing to stdout and stderr. Text is made printable here, so that no output of a model or a tool can control the
// terminal.
import { formatTable } from '../util/text.ts';
import { jsonLine, printable } from '../views/terminal.ts';

// A reader that has gone, such as `head` or a closed terminal, is no reason for a run to die.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

/** Prints a result, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${jsonLine(value)}\n`);
}

/** Prints progress, a warning or an error. */
export function printStderr(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** A patch is written byte for byte so that it applies, unless stdout is a terminal. */
export function printPatch(bytes: Buffer): void {
  process.stdout.write(process.stdout.isTTY ? printable(bytes.toString()) : bytes);
}

/** Prints a document that has been escaped already, such as an HTML page. */
export function printRaw(text: string): void {
  process.stdout.write(text);
}

/** Prints the rows as JSON lines or as a table. Without rows, the table gives way to `emptyMessage`. */
export function printRows<Row extends object>(
  rows: Row[],
  { json }: { json?: boolean },
  toCells: (row: Row) => string[],
  emptyMessage: string,
): void {
  if (json) rows.forEach(printJson);
  else if (rows.length) print(formatTable(rows.map(toCells)));
  else printStderr(emptyMessage);
}

const PROGRESS_INTERVAL_MS = 10_000;

/** A line of progress that overwrites itself on a terminal. Elsewhere a new line is printed at intervals. */
export function createProgressLine(): { show(line: string): void; end(): void } {
  let lastLine = '';
  let lastShownAt = -Infinity;
  return {
    show(line) {
      if (line === lastLine) return;
      if (!process.stderr.isTTY && performance.now() - lastShownAt < PROGRESS_INTERVAL_MS) return;
      lastLine = line;
      lastShownAt = performance.now();
      process.stderr.write(process.stderr.isTTY ? `\r\x1b[K${printable(line)}` : `${printable(line)}\n`);
    },
    end() {
      if (lastLine && process.stderr.isTTY) process.stderr.write('\n');
    },
  };
}

/**
 * Exits shortly after stdout is flushed. Otherwise a trace exporter that retries a dead collector would keep the
 * process alive.
 */
export function exitSoon(): void {
  process.stdout.write('', () => setTimeout(() => process.exit(), 100).unref());
}
