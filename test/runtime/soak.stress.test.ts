// One job with every feature on, through seeded mishaps. SOAK_SEED takes a list, and SOAK_STEPS makes each long.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesUnder, strayIn } from '../support/leftovers.ts';
import { until } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { noSmallDisk } from '../support/soak/disk.ts';
import { timesOf } from '../support/soak/job.ts';
import { filesIn, MISHAPS, soak } from '../support/soak/soak.ts';

const { SOAK_SEED = process.env.SEED ?? '1', SOAK_STEPS = '40', SOAK_MISHAPS, SHOW } = process.env;
const steps = Number(SOAK_STEPS);
const counted = (items) => items.reduce((all, item) => Object.assign(all, { [item]: (all[item] ?? 0) + 1 }), {});

test.skipIf(noSandbox || noSmallDisk).each(SOAK_SEED.split(','))(
  'a job with every feature on ends well through every mishap, and leaves nothing behind (seed %s)',
  async (seed) => {
    const story = await soak(seed, steps, SOAK_MISHAPS?.split(',') ?? MISHAPS);
    const { id, work, chores, sessions } = story;
    const folder = work.outside('work');
    const cli = async (...args) => {
      const { code, stdout, stderr } = await work.cli(...args);
      expect(code, stderr).toBe(0);
      return stdout;
    };
    const [exported, replayed] = await Promise.all([cli('export', id), cli('replay', id, '--check')]);
    const events = exported.trim().split('\n').map(JSON.parse);
    const types = counted(events.map(({ type }) => type));
    if (SHOW) {
      const most = Math.max(...story.descriptors.map(({ open }) => open.length));
      const figures = {
        seed,
        sessions: sessions.length,
        most,
        ...story.received,
        notices: story.received.notices.length,
      };
      console.log(JSON.stringify([figures, counted(story.mishaps), types]));
      if (SHOW === 'all')
        console.log(sessions.map(({ code, cause, stderr }) => `## ${cause} ${code}\n${stderr}`).join('\n'));
    }

    // Every effect once, and none of a reply that was cut off.
    const effects = chores.flatMap(({ effect }) => (effect ? [effect] : []));
    expect.soft(effects.filter((effect) => timesOf(folder, effect) !== 1)).toEqual([]);
    expect.soft(readFileSync(`${folder}/ledger`, 'utf8')).toMatch(/^(\d{7}\n)+$/);
    const said = events.filter(({ run, from }) => run === id && from === 'user').map(({ text }) => text);
    expect.soft(said).toEqual(chores.flatMap(({ message }) => message ?? []));
    const entries = await work.sh('cat $(find ../data/memory/projects -name "*.md")');
    expect.soft(chores.filter(({ memory }) => memory && entries.split(memory).length !== 2)).toEqual([]);

    // The features did take part.
    expect(Object.keys(types)).toEqual(expect.arrayContaining(['context.compacted', 'child.ended']));
    expect(sessions[0].stderr).toMatch(/bubblewrap/i);
    expect(exported).toContain('The hook is here.');
    expect([story.received.spans > steps / 2, story.received.notices.at(-1)]).toEqual([true, 'done']);
    expect(Number.parseInt(replayed.replace(',', ''), 10)).toBeGreaterThan(steps);

    for (const { cause, code, stderr } of sessions) {
      expect.soft(stderr).not.toMatch(/^\s+at .*:\d+:\d+|database is locked|damaged/m);
      if (code && /full/i.test(cause)) expect.soft(stderr.slice(-1500)).toMatch(/Free some space/);
    }

    await until(() => !work.processes().length).catch(() => {});
    expect.soft(work.processes()).toEqual([]);
    // A helper's worktree is kept on purpose if git could not merge it, and the model is told where.
    const kept = events.flatMap(({ data }) => (data?.report?.isKept ? data.report.text.match(/annex\/[\w-]+/g) : []));
    const gits = await work.sh('git worktree list | tail -n +2; find .git -name "*.lock"');
    const left = [...strayIn(work.outside('data')), ...filesUnder(work.outside('tmp')), ...gits.split('\n')];
    expect.soft(left.filter((path) => path && !kept.some((name) => path.includes(name)))).toEqual([]);
    const atEnd = filesIn(folder);
    const expected = [...Object.keys(story.atStart), ...effects.map(([file]) => file), '../roll'];
    expect.soft(Object.keys(atEnd).filter((path) => !expected.includes(path))).toEqual([]);

    await cli('rollback', id, '--to', '0');
    expect(filesIn(folder)).toEqual(story.atStart);
    await cli('rollback', id, '--undo');
    expect(filesIn(folder)).toEqual(atEnd);
  },
  120_000 + steps * 3000,
);
