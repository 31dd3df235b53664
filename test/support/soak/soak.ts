// Drives the job to its end through seeded mishaps, resuming it whenever it stops.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { descriptorsOf, filesUnder } from '../leftovers.ts';
import { seeded } from '../seeded.ts';
import { CHECK, CHORES, choresOf, paying, TASK, timesOf } from './job.ts';
import { FAULTS, provider, WINDOW, worker } from './provider.ts';
import { rig } from './rig.ts';

export const MISHAPS = [...Object.keys(FAULTS), 'SIGKILL', 'SIGKILL', 'SIGINT', 'fullDisk', 'killedServer'];
const CHORES_FOR_A_MISHAP = 2.5;

/** The workspace's files with their contents, but for git's own. */
export const filesIn = (folder) =>
  Object.fromEntries(
    filesUnder(folder).flatMap((path) =>
      path.startsWith('.git/') ? [] : [[path, readFileSync(`${folder}/${path}`, 'latin1')]],
    ),
  );

export async function soak(seed, steps, kinds = MISHAPS) {
  const luck = seeded(seed);
  const { url, flags, received } = await provider(step);
  const work = await rig(32 + Math.ceil(steps / 5), {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  });
  const folder = work.outside('work');
  const chores = choresOf(luck.dealt(Object.keys(CHORES), steps), url);
  const lead = worker(chores, (effect) => timesOf(folder, effect));
  const helpers = new Map();
  // All is drawn here, so that timing cannot change what a seed stands for.
  const due = luck.dealt(kinds, Math.ceil(steps / CHORES_FOR_A_MISHAP)).map((kind, index) => ({
    kind,
    chore: Math.floor(1 + index * CHORES_FOR_A_MISHAP),
    afterMs: luck.below(2) ? luck.below(60) : luck.below(400),
    bytesLeft: luck.below(2) * luck.below(100_000),
  }));
  const story = { work, chores, received, atStart: filesIn(folder), mishaps: [], sessions: [], descriptors: [] };
  const steered = new Set();
  let session = { number: 0 };

  /** While one of these is under way the run's exit is its doing, and no other mishap begins. */
  const blows = {
    SIGKILL: ({ child }) => child.kill('SIGKILL') && ['SIGKILL'],
    SIGINT: ({ child }) => child.kill('SIGINT') && [130, 'SIGINT'],
    fullDisk(_, { bytesLeft }) {
      work.disk.fill(bytesLeft);
      return [3];
    },
    killedServer() {
      for (const { pid } of work.processes().filter(({ words }) => words.includes('till.mjs')))
        try {
          process.kill(pid, 'SIGKILL');
        } catch {} // It has died by itself.
    },
  };

  function helperFor(run, messages) {
    const [, sum] = /Help with (\d+)/.exec(JSON.stringify(messages));
    const annex = work.outside('data/runs', story.id, 'annex');
    const hasHappened = (effect) => readdirSync(annex).some((name) => timesOf(`${annex}/${name}`, effect));
    if (!helpers.has(run)) helpers.set(run, worker([paying(`helped-${sum}`, sum)], hasHappened, 'Helped.'));
    return helpers.get(run);
  }

  async function step(run, messages) {
    const now = session;
    story.id ??= run;
    const reply = (run === story.id ? lead : helperFor(run, messages)).replyTo(messages);
    if (run === story.id) story.descriptors.push({ session: now.number, open: descriptorsOf(now.child.pid) });
    const { message } = chores[lead.at] ?? {};
    if (message && !steered.has(message) && steered.add(message)) {
      now.steering = work.cli('steer', story.id, message);
      const { code, stderr } = await now.steering;
      if (code && !/full|space|I\/O/.test(stderr)) throw new Error(stderr);
      if (code) chores[lead.at].message = undefined;
    }
    if (now.cause || !due.length || due[0].chore > lead.at) return reply;

    const mishap = due.shift();
    const fault = FAULTS[mishap.kind];
    story.mishaps.push(mishap.kind);
    if (fault?.exit && run === story.id) Object.assign(now, { cause: mishap.kind, exits: [fault.exit] });
    if (fault) return fault.send;
    now.cause = mishap.kind;
    now.blow = sleep(mishap.afterMs).then(() => {
      now.exits = blows[mishap.kind](now, mishap) || [];
      if (!now.exits.length) now.cause = undefined;
    });
    return reply;
  }

  const settings = [
    ...flags,
    ...['--context-window', WINDOW, '--keep-steps', 3, '--stall-timeout', '1s', '--verify', CHECK, '--helpers', 256],
    ...['--allow-host', new URL(url).host, '--read-only-tool', 'mcp__till__price', '--strategy', 'auto'],
    ...['--notify-url', `${url}/notices`, '--notify-command', 'cat >/dev/null'],
  ].map(String);
  for (let args = ['run', TASK, ...settings]; ; args = ['resume', story.id]) {
    session = { ...work.spawnCli(...args), number: story.sessions.length, exits: [] };
    const { code, stderr } = await session.ended;
    await Promise.all([session.blow, session.steering]);
    story.sessions.push({ code, stderr, cause: session.cause });
    if (code !== 0 && !session.exits.includes(code))
      throw new Error(`Exit ${code} after ${session.cause ?? 'nothing'}, at chore ${lead.at}:\n${stderr.slice(-3000)}`);
    // Someone who resumes before making room is told so, and loses nothing by it.
    if (code && session.cause === 'fullDisk') {
      work.disk.fill(0);
      session = { ...work.spawnCli('resume', story.id), cause: 'fullDisk' };
      story.sessions.push({ ...(await session.ended), cause: 'stillFull' });
    }
    work.disk.free();
    if (code === 0) return story;
  }
}
