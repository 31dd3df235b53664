// The CLI in a real pseudo-terminal, whose screen a terminal emulator keeps.
import { resolve } from 'node:path';
import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { onTestFinished } from 'vitest';
import { until } from './project.ts';

export const [ENTER, ESC, UP, DOWN] = ['\r', '\x1b', '\x1b[A', '\x1b[B'];

export function terminal(work, args, { cols = 80, env = {}, earlier = '' } = {}) {
  const size = { cols, rows: 30 };
  const emulator = new xterm.Terminal({ ...size, allowProposedApi: true });
  emulator.write(earlier);
  const pty = spawn(process.execPath, [resolve('dist/cli/main.cjs'), ...args], {
    ...size,
    cwd: work.folder,
    env: { ...work.env, LONGREIN_LESSONS: '0', ...env },
  });
  const it = {
    raw: '',
    code: undefined,
    lines: () => Array.from({ length: emulator.buffer.active.length }, (_, row) => emulator.buffer.active.getLine(row)),
    text: () =>
      it
        .lines()
        .map((line) => line.translateToString(true))
        .join('\n'),
    type: (keys) => pty.write(keys),
    shows: (wanted) =>
      until(() => (typeof wanted === 'string' ? it.text().includes(wanted) : wanted.test(it.text()))).catch(() => {
        throw new Error(`${wanted} never appeared:\n${it.text()}`);
      }),
    /** Pasted, so that no list of completions opens. */
    send: (text) => pty.write(`\x1b[200~${text}\x1b[201~${ENTER}`),
    idle: () => until(() => !it.text().includes('Esc interrupts')),
    resize(columns) {
      emulator.resize(columns, size.rows);
      pty.resize(columns, size.rows);
    },
    async leave() {
      pty.write('\x04');
      await until(() => it.code !== undefined);
      return it.code;
    },
  };
  pty.onData((data) => {
    it.raw += data;
    emulator.write(data);
  });
  pty.onExit(({ exitCode }) => {
    it.code = exitCode;
  });
  onTestFinished(async () => {
    if (it.code === undefined) pty.kill('SIGKILL');
    await until(() => it.code !== undefined);
  });
  return it;
}
