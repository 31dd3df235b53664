// Gives a model three small tasks in one real run, which together use everything that a long run needs of a provider.
// The run has a temporary workspace and data directory, and none of the user's settings or extensions.
import { randomInt } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAppContext } from '../../app.ts';
import type { RunEvent } from '../../core/events.ts';
import type { Model } from '../../core/model.ts';
import { type Run, resume, start } from '../../library.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import type { Report } from '../../views/report.ts';

export const IMAGE_COLOUR = 'yellow';
/** 64 by 64 pixels of that colour. */
const IMAGE =
  'iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATElEQVR42u3PMQkAAAwDsPo33UnoPQjEQNLmtQgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgILAcyl+HSEp61MQAAAABJRU5ErkJggg==';

/** Some providers cache no prompt under 4,096 tokens. With the system prompt and the tools, this is above that. */
const PADDING = Array.from({ length: 420 }, (_, line) => `Padding line ${line} may be ignored.`).join('\n');

const READ_TASK = `${PADDING}\n\nRead first.txt and second.txt, with two calls in one reply. Answer with the number in each.`;
const IMAGE_TASK = 'Read square.png, and answer with its colour in one English word.';
const RECALL_TASK = 'Without reading it again: what is the number in first.txt?';

const SETTINGS = { permission: 'read-only', maxSteps: 12, maxTime: '10m', retryTime: '30s' };

export interface LiveTurn {
  report: Report;
  events: RunEvent[];
}

/** A turn is absent if the one before it was not done. */
export interface LiveRun {
  /** What first.txt and second.txt hold. */
  numbers: [string, string];
  reading: LiveTurn;
  image?: LiveTurn;
  compacted?: LiveTurn;
}

export async function runLive(model: Model, notes: string | undefined): Promise<LiveRun> {
  const base = await mkdtemp(join(tmpdir(), 'longrein-live-'));
  try {
    const folder = join(base, 'workspace');
    const numbers: LiveRun['numbers'] = [String(randomInt(1e5, 1e6)), String(randomInt(1e5, 1e6))];
    await mkdir(folder);
    await writeFile(join(folder, 'first.txt'), numbers[0]);
    await writeFile(join(folder, 'second.txt'), numbers[1]);
    await writeFile(join(folder, 'square.png'), Buffer.from(IMAGE, 'base64'));

    const env = { PATH: process.env.PATH, HOME: base };
    const options = {
      folder,
      env,
      home: join(base, 'data'),
      model,
      settings: { ...SETTINGS, ...(notes && { notes }) },
    };
    const reading = await finish(await start({ ...options, task: READ_TASK }));
    if (reading.report.outcome !== 'done') return { numbers, reading };

    const { id } = reading.report;
    const image = await finish(await resume({ ...options, run: id, message: IMAGE_TASK }), reading);
    if (image.report.outcome !== 'done') return { numbers, reading, image };

    const app = createAppContext(options);
    await readRun(app, await findRun(app, id), ({ reader }) => reader.post({ kind: 'compact' }));
    const compacted = await finish(await resume({ ...options, run: id, message: RECALL_TASK }), image);
    return { numbers, reading, image, compacted };
  } finally {
    await rm(base, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function finish(run: Run, previous?: LiveTurn): Promise<LiveTurn> {
  const events: RunEvent[] = [];
  for await (const event of run.events(previous?.events.at(-1)?.seq)) events.push(event);
  return { report: await run.report, events };
}
