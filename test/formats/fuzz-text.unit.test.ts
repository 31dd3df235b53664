import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readReply } from '../../src/core/reply.ts';
import { matchesWildcard } from '../../src/core/rules.ts';
import { extractList, parseExactJson } from '../../src/drivers/graph/values.ts';
import { createMaskingStream } from '../../src/journal/masking-stream.ts';
import { passagesOf } from '../../src/memory/terms.ts';
import { collapseWhitespace, findLooseMatches } from '../../src/tools/files/loose-match.ts';
import { coerce } from '../../src/util/coerce.ts';
import { formatDuration, parseDuration } from '../../src/util/duration.ts';
import { extractJson, parseLooseJson } from '../../src/util/json.ts';
import { parseSlashCommand } from '../../src/util/slash-command.ts';
import { extractUrls } from '../../src/util/urls.ts';
import { jsonLine, printable } from '../../src/views/terminal.ts';
import { readMessages } from '../../src/workspace/process/framing.ts';
import { comesTrue, cutAt, holds, MARKS, textOf } from '../support/fuzz.ts';

const noise = textOf(MARKS);
const input = fc.dictionary(fc.constantFrom('path', 'command', 'n'), fc.oneof(noise, fc.integer(), fc.array(noise)), {
  minKeys: 1,
  noNullPrototype: true,
});
const places = fc.array(fc.nat(999), { maxLength: 6 });
const replyOf = (text) => readReply([{ type: 'text', text }], (name) => name === 'bash');

test('arguments with slips that have one reading are read as they were meant', () => {
  const slips = [
    (text) => `\`\`\`json\n${text}\n\`\`\``,
    (text) => text.replace(/}$/, ',}'),
    (text) => text.replace(/^{"(\w+)"/, '{$1'),
    (text) => text.replace(/\\./g, (pair) => (pair === '\\n' ? '\n' : pair)),
  ];
  holds(1000, input, fc.constantFrom(...slips), (value, slip) => {
    expect(parseLooseJson(slip(JSON.stringify(value)))).toEqual({ value });
  });
});

test('arguments that stop short are never completed', () => {
  holds(1000, input, fc.nat(), (value, at) => {
    const text = JSON.stringify(value);
    expect(parseLooseJson(text.slice(0, 1 + (at % (text.length - 1))))).toMatchObject({ unfinished: true });
  });
});

test('JSON and lists are found among words', () => {
  const prose = textOf([...'ab .,:!\n']);
  holds(500, prose, fc.array(input, { maxLength: 3 }), prose, (before, list, after) => {
    const text = JSON.stringify(list);
    expect([parseExactJson(text), extractJson(before + text + after), extractList(before + text + after)]).toEqual([
      list,
      list,
      list,
    ]);
  });
});

test('a call that is written into the text of a reply is lifted out whole', () => {
  const forms = [
    (call) => call,
    (call) => `Next:\n<tool_call>\n${call}\n</tool_call>`,
    (call) => `\`\`\`\n${call}\n\`\`\``,
  ];
  holds(500, input, fc.constantFrom(...forms), (value, form) => {
    const { parts } = replyOf(form(JSON.stringify({ name: 'bash', arguments: value })));
    expect(JSON.parse(parts.at(-1).arguments)).toEqual(value);
  });
});

test('a reply with stray markup is never taken for an answer, and makes no call that it does not spell out', () => {
  const whole = ['<tool_call>', '<function=bash>', '<parameter=a>', 'x', '</parameter>', '</function>', '</tool_call>'];
  const stray = fc.constantFrom(...whole, '{', '}', '"', '\n', '');
  // Random pieces alone almost never make a call, so each case is a whole call with a few pieces replaced or added.
  const slips = fc.array(fc.tuple(fc.integer({ min: 1, max: whole.length }), fc.nat(1), stray), { maxLength: 3 });
  const seen = { refused: 0, called: 0 };
  holds(2000, slips, (slips) => {
    const text = slips.reduce((pieces, slip) => pieces.toSpliced(...slip), whole).join('');
    const { failure, parts } = replyOf(text);
    seen[failure ? 'refused' : 'called']++;
    if (failure) return void expect(failure.flaw).toBe('call-in-text');
    const { type, name, arguments: written } = parts.at(-1);
    expect([type, name]).toEqual(['call', 'bash']);
    const [, inside] = /<function=bash>(.*)<\/function>/s.exec(text);
    // Arguments in JSON are passed on as they are written.
    if (written === inside) return;
    for (const [key, value] of Object.entries(JSON.parse(written)))
      expect(inside.replaceAll('\n', '')).toContain(`<parameter=${key}>${value}</parameter>`.replaceAll('\n', ''));
  });
  expect(Math.min(seen.refused, seen.called)).toBeGreaterThan(300);
});

test('a value that is written as text gets back its type, and a number or a boolean can become text', () => {
  const typed = fc.oneof(
    fc.tuple(fc.constant('number'), fc.integer()),
    fc.tuple(fc.constant('boolean'), fc.boolean()),
    fc.tuple(fc.constant('array'), fc.array(noise)),
    fc.tuple(fc.constant('object'), input),
  );
  holds(500, typed, ([type, value]) => {
    expect(coerce(JSON.stringify(value), { type })).toEqual(value);
    expect(coerce(value, { type: 'string' })).toEqual(typeof value === 'object' ? value : String(value));
  });
});

test('a value is given its type only where that loses nothing, and once is enough', () => {
  const schema = fc.constantFrom('string', 'number', 'boolean', 'array', 'object').map((type) => ({ type }));
  let numbersFromText = 0;
  holds(2000, fc.oneof(noise, textOf([...'1207.- x'], 4), fc.jsonValue({ maxDepth: 2 })), schema, (value, schema) => {
    const typed = coerce(value, schema);
    expect(coerce(typed, schema)).toEqual(typed);
    if (typeof typed !== 'number') return;
    expect(typed).toBe(Number(value));
    if (typeof value === 'string') numbersFromText++;
  });
  expect(numbersFromText).toBeGreaterThan(10);
});

test('a duration reads as it is printed, and nothing else reads as one', () => {
  holds(
    500,
    fc.nat(3599),
    (seconds) => void expect(parseDuration(formatDuration(seconds * 1000))).toBe(seconds * 1000),
  );
  let durations = 0;
  holds(2000, textOf([...'15.smhdx -', 'ms', 'min'], 6), (text) => {
    if (Number.isNaN(parseDuration(text))) return;
    durations++;
    expect(text).toMatch(/^(?:\d+(?:\.\d+)? ?(?:ms|min?s?|[smhd]|$) ?)+$/);
  });
  expect(durations).toBeGreaterThan(40);
});

test('a pattern of a rule fits what the same regular expression does', () => {
  holds(3000, textOf([...'ab '], 8), textOf([...'ab *'], 6), (text, pattern) => {
    expect(matchesWildcard(text, pattern)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
  });
});

test("a slash command's words are those that were quoted", () => {
  holds(500, fc.array(textOf([..."a é'/\\$"], 5)), (words) => {
    expect(parseSlashCommand(`/go ${words.map((word) => `"${word}"`).join(' ')}`)).toMatchObject({ name: 'go', words });
  });
});

test('an address is found without the punctuation around it', () => {
  const path = textOf(['a', '/', '-', '.b', '?c=1', '%20', '(d)', '_e'], 6);
  const frame = fc.constantFrom('%', 'See %.', '(%)', '[a](%)', '<%>', '**%**', '"%",', '%。');
  holds(500, path, frame, (path, frame) => {
    const address = `https://example.com/${path}`;
    expect(extractUrls(frame.replace('%', address))).toEqual([address]);
  });
});

test('passages leave out nothing of a text', () => {
  holds(200, textOf(['word ', 'x'.repeat(170), '. ', '\n', '。', '😀'], 60), (body) => {
    const covered = passagesOf(body).reduce((end, [from, to]) => (from <= end ? to : end), 0);
    expect(covered).toBe(body.length);
  });
});

test('a loose match differs from what was asked for in whitespace alone', () => {
  const lines = textOf(['a', 'b', ' ', '\t', '\n', '\n  '], 14);
  const bare = (text) => text.split('\n').map(collapseWhitespace).join('\n').trim();
  let matched = 0;
  holds(2000, lines, lines, lines, lines, (before, from, after, to) => {
    const text = `${before}\n${from.replaceAll(' ', '  ')}\n${after}`;
    const matches = findLooseMatches(text, from, to);
    if (matches.length) matched++;
    for (const { start, end, text: put } of matches)
      expect([bare(text.slice(start, end)), bare(put)]).toEqual([bare(from), bare(to)]);
  });
  expect(matched).toBeGreaterThan(1000);
});

test('a loose match among indents of one width, a tab and a space, still indents its new lines', () => {
  expect(findLooseMatches('\ta\n  a', '\ta\n a', '\t b')).toEqual([{ start: 0, end: 6, text: '  b' }]);
});

test('output is stored the same, and its secrets are masked, wherever it is cut into pieces', () => {
  holds(500, textOf(['sk-secret', 'a', ' ', '\n', 'é', '😀']), places, (text, places) => {
    const mask = (each) => each.replaceAll('sk-secret', '***');
    const stored = [];
    const stream = createMaskingStream(mask, (bytes) => stored.push(bytes));
    for (const piece of cutAt(Buffer.from(text), places)) stream.write(piece, () => {});
    stream.flush();
    expect(Buffer.concat(stored).toString()).toBe(mask(text));
  });
});

test('messages come whole, wherever their bytes are cut', async () => {
  await comesTrue(300, fc.array(noise), places, async (sent, places) => {
    const received = cutAt(Buffer.from(sent.map((each) => `${each}\0`).join('')), places);
    const messages = [];
    for await (const message of readMessages({ received }, '\0')) messages.push(message);
    expect(messages).toEqual(sent);
  });
});

test('no text can steer a terminal, and a line of JSON loses nothing by that', () => {
  holds(500, fc.string({ unit: fc.nat(0xff).map(String.fromCodePoint) }), (text) => {
    expect(printable(text) + jsonLine(text)).not.toMatch(/(?![\t\n])\p{Cc}/u);
    expect(JSON.parse(jsonLine(text))).toBe(text);
  });
});
