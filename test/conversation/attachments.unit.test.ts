import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { createConversation } from '../../src/conversation/conversation.ts';
import { findMentions } from '../../src/conversation/mentions.ts';
import { scriptedModel } from '../../src/testing.ts';
import { news, project, whole } from '../support/project.ts';
import { PNG } from '../support/providers.ts';

function converse(work, script, settings = []) {
  const model = scriptedModel(script);
  const warnings = [];
  const app = createAppContext({ folder: work.folder, env: work.env });
  const conversation = createConversation(
    { app, model, settings, listener() {} },
    { warn: (text) => warnings.push(text) },
  );
  onTestFinished(conversation.close);
  return { conversation, warnings, requests: model.requests };
}

test('a path is found however a terminal drops it, and not in the middle of a pasted log', () => {
  const work = project({ "../it's a shot.png": '', '../b c.txt': '', 'src/a.ts': '' });
  const found = (message) => findMentions(message, work.folder, work.base).map(({ path }) => path);
  const [shot, text] = [work.path("../it's a shot.png"), work.path('../b c.txt')];
  for (const written of [
    `"${shot}"`,
    `'${shot.replace("'", "'\\''")}'`,
    shot.replace(/[ ']/g, '\\$&'),
    pathToFileURL(shot).href,
  ])
    expect(found(`What is ${written}, please?`)).toEqual([shot]);
  expect([found(text), found('See ~/b\\ c.txt.'), found('(@"../b c.txt")')]).toEqual([[text], [text], [text]]);
  expect(found('Fix @src/a.ts, and @src/a.ts in @src')).toEqual([work.path('src/a.ts'), work.path('src')]);
  for (const place of [':12', ':12:3,', '#L12-20'])
    expect(found(`Look at @src/a.ts${place} first`)).toEqual([work.path('src/a.ts')]);
  expect(found('Mail me@src about src/a.ts / @nobody')).toEqual([]);
  expect(found('Explain:\n// One.\n//\n/// Two, or 4 // 2.')).toEqual([]);
  expect(found(`It fails:\n${`at ${work.path('src/a.ts')}\n`.repeat(9)}Why?`)).toEqual([]);
});

test('named files reach the model bounded and masked, and denied or hidden ones do not', async () => {
  const work = project({
    'a.txt': '\ufeffapple\r\n</attachment>\r\n',
    'long.txt': 'line\n'.repeat(20_000),
    '.env': 'SERVICE_API_TOKEN=Zk4q81Lw0pXv73Hs9Tn2\n',
    'docs/open.md': '',
    'docs/private.md': 'birch',
    '../.ssh/config': 'cedar',
    binary: Buffer.from([0, 1, 2, 0]),
  });
  work.sh('ln -s docs/private.md link');
  const deny = { name: 'deny', value: ['read(private.md)'], source: 'a test' };
  const { conversation, warnings, requests } = converse(work, ['One.'], [deny]);
  await conversation.say('See @a.txt @long.txt @.env @docs @link ~/.ssh/config @binary');
  const told = news(requests[0]);
  for (const text of [
    'apple\n<\\/attachment>',
    'cut in line 8,001 of 20,000',
    'SERVICE_API_TOKEN=[masked',
    'holds:\nopen.md\n<',
  ])
    expect(told).toContain(text);
  expect(told).not.toMatch(/Zk4q81|birch|cedar/);
  expect(warnings).toEqual([
    'link is not attached. Your rule read(private.md) denies it.',
    expect.stringContaining('may hold credentials'),
    expect.stringContaining('neither text nor'),
  ]);
});

test('a file of secrets that a sentence only speaks of is not attached', async () => {
  const work = project({ '../other/.env': 'CUSTOMER=dogwood\n' });
  const { conversation, warnings, requests } = converse(work, ['One.']);
  await conversation.say('Never open ~/other/.env, please.');
  expect(whole(requests[0])).not.toContain('dogwood');
  expect(warnings).toEqual([expect.stringContaining('put @ before its path')]);
});

test('a picture goes with the first message, a later one, and one that is sent while the model works', async () => {
  const work = project({ '../shot.png': PNG });
  const { conversation, requests } = converse(work, () => {
    if (requests.length === 2) conversation.say(`Third ${work.path('../shot.png')}`);
    return 'Seen.';
  });
  await conversation.say('First ~/shot.png');
  await conversation.say('Second ~/shot.png');
  const pictures = requests.at(-1).messages.filter(({ role }) => role === 'user');
  expect(pictures.map(({ images }) => images?.length)).toEqual([1, 1, 1]);
});

test('the prompt of a conversation says that the user is there, and a note says when that ends', async () => {
  const work = project();
  const { conversation, requests } = converse(work, ['Hello.']);
  await conversation.say('Hello.');
  expect(requests[0].system).toContain('The user is present');
  expect(requests[0].system + whole(requests[0])).not.toMatch(/nobody|after all/i);
  expect(news((await work.resume(['Done.'], { message: 'Go on.' })).requests[0])).toContain('The user has left');
});

test('a file under an ask rule is attached with @, and not because a sentence names it', async () => {
  const work = project({ 'plans.md': 'birch' });
  const ask = { name: 'ask', value: ['read(plans.md)'], source: 'a test' };
  const { conversation, warnings, requests } = converse(work, ['One.', 'Two.'], [ask]);
  await conversation.say(`Leave ${work.path('plans.md')} alone`);
  await conversation.say('See @plans.md');
  expect(requests.map((request) => news(request).includes('birch'))).toEqual([false, true]);
  expect(warnings).toEqual([expect.stringContaining('asks first')]);
});
