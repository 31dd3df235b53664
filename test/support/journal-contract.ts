// What every `Journal` must do. The cluster's runs these too.
import { expect, test } from 'vitest';
import { eventsAfter } from '../../src/core/journal.ts';
import { BusyError, StorageError } from '../../src/util/errors.ts';
import { times } from './project.ts';

const event = (seq, text = `${seq}`) => ({ seq, at: 0, elapsed: 0, type: 'notice', text });

/** `open` gives a journal, a way to have a run driven, and a way to take a run from under its writer. */
export function journalContract(open) {
  let runs = 0;
  async function begun(events = [event(1)]) {
    const store = await open();
    const header = {
      id: `run${Date.now()}${++runs}`,
      folder: `/some/where${runs}`,
      origin: '/origin',
      createdAt: Date.now(),
    };
    const writer = await store.journal.create(header);
    if (events.length) await writer.append(events, true);
    return { ...store, header, writer };
  }

  test('a run exists from its first event, and children are found but not listed', async () => {
    const { journal, header, writer } = await begun([]);
    expect(await journal.find(header.id)).toBeUndefined();
    await writer.append([event(1)], false);
    const child = await journal.create({ ...header, id: `${header.id}-2` });
    await child.append([event(1)], false);
    expect(await journal.find(header.id)).toMatchObject(header);
    expect([(await journal.list())[0].id, (await journal.find(`${header.id}-2`)).id]).toEqual([
      header.id,
      `${header.id}-2`,
    ]);
    expect(await journal.find("../x'\0")).toBeUndefined();
    await Promise.all([child.close(), writer.close()]);
  });

  test('events come back whole and in order, whatever their text', async () => {
    const events = times(450, (seq) => event(seq, `\0 '"\\ ${seq} \ud800 😀 $1 {,}`));
    const { journal, header, writer } = await begun(events);
    const [reader, read] = [await journal.open(header), []];
    for await (const each of eventsAfter(reader, 3)) read.push(each);
    expect(read).toEqual(events.slice(3));
    await Promise.all([reader.close(), writer.close()]);
  });

  test('an append is all or nothing, and a writer that has been fenced out writes no more', async () => {
    const { header, writer, fenceOut } = await begun();
    await expect(writer.append([event(2), event(2)], false)).rejects.toThrow(StorageError);
    await writer.saveCheckpoint('key', 'old');
    await fenceOut(header);
    await expect(writer.append([event(2)], false)).rejects.toThrow(BusyError);
    await expect(writer.saveCheckpoint('key', 'new')).rejects.toThrow(BusyError);
    expect([await writer.events(0), await writer.checkpoint('key'), await writer.checkpoint('other')]).toEqual([
      [event(1)],
      'old',
      undefined,
    ]);
    await writer.close();
  });

  test('a run that is being driven can be neither leased nor removed', async () => {
    const { journal, header, writer, drive } = await begun();
    await writer.close();
    const reader = await journal.open(header);
    const end = await drive(header);
    await expect(journal.lease(header)).rejects.toThrow(/is being driven/);
    expect([await reader.isLive(), await journal.remove([header], () => {})]).toEqual([true, []]);
    await end();
    expect([await reader.isLive(), (await journal.sizes()).get(header.id) > 0]).toEqual([false, true]);
    await reader.close();
    expect([await journal.remove([header], () => {}), await journal.find(header.id)]).toEqual([[header], undefined]);
  });

  test('letters keep their order, and a cancel does not outlast the lease that it was meant for', async () => {
    const { journal, header, writer } = await begun();
    for (const mail of [{ kind: 'steer', text: 'a\0' }, { kind: 'cancel' }, { kind: 'steer', text: 'b' }])
      await writer.post(mail);
    expect((await writer.inbox(1)).map(({ kind }) => kind)).toEqual(['cancel', 'steer']);
    await writer.close();
    const next = await journal.lease(header);
    expect(await next.inbox(0)).toEqual([
      { number: 1, kind: 'steer', text: 'a\0' },
      { number: 3, kind: 'steer', text: 'b' },
    ]);
    await next.close();
  });
}
