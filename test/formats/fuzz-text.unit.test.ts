import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readReply } from '../../src/core/reply.ts';
import { fits } from '../../src/core/rules.ts';
import { exactJson, listIn } from '../../src/drivers/graph/values.ts';
import { maskingStream } from '../../src/journal/masking-stream.ts';
import { passagesOf } from '../../src/memory/terms.ts';
import { looseMatches, squeezed } from '../../src/tools/files/loose.ts';
import { coerce } from '../../src/util/coerce.ts';
import { formatDuration, milliseconds } from '../../src/util/duration.ts';
import { jsonIn, parseLooseJson } from '../../src/util/json.ts';
import { slashCommandIn } from '../../src/util/slash.ts';
import { addressesIn } from '../../src/util/sources.ts';
import { jsonLine, printable } from '../../src/views/terminal.ts';
import { messagesOf } from '../../src/workspace/process/framing.ts';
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
    expect([exactJson(text), jsonIn(before + text + after), listIn(before + text + after)]).toEqual([list, list, list]);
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
  const pieces = '<tool_call> </tool_call> <function=bash> </function> <parameter=a> </parameter> { } " x \n'.split(
    ' ',
  );
  holds(2000, textOf(pieces, 8), (rest) => {
    const { failure, parts } = replyOf(`<tool_call>${rest}`);
    if (failure) return void expect(failure.flaw).toBe('call-in-text');
    expect(parts.at(-1)).toMatchObject({ type: 'call', name: 'bash' });
    expect(rest).toContain('<function=bash>');
  });
});

test('a value is given its type only where that loses nothing, and once is enough', () => {
  const schema = fc.constantFrom('string', 'number', 'boolean', 'array', 'object').map((type) => ({ type }));
  holds(1000, fc.oneof(noise, fc.jsonValue({ maxDepth: 2 })), schema, (value, schema) => {
    const typed = coerce(value, schema);
    expect(coerce(typed, schema)).toEqual(typed);
    if (typeof typed === 'number') expect(typed).toBe(Number(value));
  });
});

test('a duration reads as it is printed, and nothing else reads as one', () => {
  holds(500, fc.nat(3599), (seconds) => void expect(milliseconds(formatDuration(seconds * 1000))).toBe(seconds * 1000));
  holds(2000, textOf([...'15.smhdx -', 'ms', 'min'], 6), (text) => {
    if (!Number.isNaN(milliseconds(text))) expect(text).toMatch(/^(?:\d+(?:\.\d+)? ?(?:ms|min?s?|[smhd]|$) ?)+$/);
  });
});

test('a pattern of a rule fits what the same regular expression does', () => {
  holds(3000, textOf([...'ab '], 8), textOf([...'ab *'], 6), (text, pattern) => {
    expect(fits(text, pattern)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
  });
});

test("a slash command's words are those that were quoted", () => {
  holds(500, fc.array(textOf([..."a é'/\\$"], 5)), (words) => {
    expect(slashCommandIn(`/go ${words.map((word) => `"${word}"`).join(' ')}`)).toMatchObject({ name: 'go', words });
  });
});

test('an address is found without the punctuation around it', () => {
  const path = textOf(['a', '/', '-', '.b', '?c=1', '%20', '(d)', '_e'], 6);
  const frame = fc.constantFrom('%', 'See %.', '(%)', '[a](%)', '<%>', '**%**', '"%",', '%。');
  holds(500, path, frame, (path, frame) => {
    const address = `https://example.com/${path}`;
    expect(addressesIn(frame.replace('%', address))).toEqual([address]);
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
  const bare = (text) => text.split('\n').map(squeezed).join('\n').trim();
  holds(2000, lines, lines, lines, lines, (before, from, after, to) => {
    const text = `${before}\n${from.replaceAll(' ', '  ')}\n${after}`;
    for (const { start, end, text: put } of looseMatches(text, from, to))
      expect([bare(text.slice(start, end)), bare(put)]).toEqual([bare(from), bare(to)]);
  });
});

test('a loose match among indents of one width, a tab and a space, still indents its new lines', () => {
  expect(looseMatches('\ta\n  a', '\ta\n a', '\t b')).toEqual([{ start: 0, end: 6, text: '  b' }]);
});

test('output is stored the same, and its secrets are masked, wherever it is cut into pieces', () => {
  holds(500, textOf(['sk-secret', 'a', ' ', '\n', 'é', '😀']), places, (text, places) => {
    const mask = (each) => each.replaceAll('sk-secret', '***');
    const stored = [];
    const stream = maskingStream(mask, (bytes) => stored.push(bytes));
    for (const piece of cutAt(Buffer.from(text), places)) stream.write(piece, () => {});
    stream.flush();
    expect(Buffer.concat(stored).toString()).toBe(mask(text));
  });
});

test('messages come whole, wherever their bytes are cut', async () => {
  await comesTrue(300, fc.array(noise), places, async (sent, places) => {
    const received = cutAt(Buffer.from(sent.map((each) => `${each}\0`).join('')), places);
    const messages = [];
    for await (const message of messagesOf({ received }, '\0')) messages.push(message);
    expect(messages).toEqual(sent);
  });
});

test('no text can steer a terminal, and a line of JSON loses nothing by that', () => {
  holds(500, fc.string({ unit: fc.nat(0xff).map(String.fromCodePoint) }), (text) => {
    expect(printable(text) + jsonLine(text)).not.toMatch(/(?![\t\n])\p{Cc}/u);
    expect(JSON.parse(jsonLine(text))).toBe(text);
  });
});
