import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { keepLineEndings, replaceText } from '../../../src/tools/files/splice.ts';
import { decodeTextFile, encodeTextFile } from '../../../src/workspace/files/text-file.ts';
import { runs } from '../../support/fuzz.ts';

const lf = (text) => text.replaceAll('\r\n', '\n');
const piece = fc.constantFrom('a', 'b', ' ', '\t', '\n', '\r\n', '$&', 'é', '中', '😀');
const filler = fc.array(piece, { maxLength: 20 }).map((pieces) => pieces.join(''));
const options = runs(1500);

describe('an edit changes no byte outside its span', () => {
  test('in text of any encoding, with any mix of line ends', () => {
    const format = fc.constantFrom(
      { encoding: 'utf8', bom: false },
      { encoding: 'utf8', bom: true },
      { encoding: 'utf16le', bom: true },
    );
    const property = fc.property(
      filler,
      filler,
      filler,
      filler,
      format,
      (before, inside, after, to, { encoding, bom }) => {
        const [head, tail] = [Buffer.from((bom ? '\ufeff' : '') + before, encoding), Buffer.from(after, encoding)];
        const file = decodeTextFile(Buffer.concat([head, Buffer.from(`<${inside}>`, encoding), tail]));
        const bytes = encodeTextFile({ ...file, text: replaceText(file.text, lf(`<${inside}>`), lf(to), false).text });
        expect(bytes.subarray(0, head.length).equals(head)).toBe(true);
        expect(bytes.subarray(bytes.length - tail.length).equals(tail)).toBe(true);
        expect(lf(bytes.subarray(head.length, bytes.length - tail.length).toString(encoding))).toBe(lf(to));
      },
    );
    fc.assert(property, options);
  });

  test('among bytes that are no valid text', () => {
    const noise = fc
      .uint8Array({ min: 1, max: 253 })
      .filter((bytes) => !bytes.includes(60))
      .map(Buffer.from);
    const property = fc.property(noise, noise, (head, tail) => {
      const file = decodeTextFile(Buffer.concat([head, Buffer.from('<old>'), tail]));
      const bytes = encodeTextFile({ ...file, text: replaceText(file.text, '<old>', 'new', false).text });
      expect(bytes.equals(Buffer.concat([head, Buffer.from('new'), tail]))).toBe(true);
    });
    fc.assert(property, options);
  });

  test('when it replaces every occurrence', () => {
    const property = fc.property(fc.array(filler, { minLength: 2, maxLength: 6 }), (between) => {
      expect(replaceText(between.join('<\r\n>'), '<\n>', 'X', true).text).toBe(between.join('X'));
    });
    fc.assert(property, options);
  });

  test('when it matches but for whitespace', () => {
    const indent = fc.constantFrom('\t', '\t\t', '  ');
    const property = fc.property(filler, filler, indent, fc.constantFrom('\n', '\r\n'), (before, after, tab, end) => {
      const around = (body) => `${before}${end}${body.map((line) => tab + line + end).join('')}${after}`;
      const { text } = replaceText(
        around(['x = 1 ', 'y = 2']),
        '    x = 1\n    y = 2',
        '    x = 1\n    z = 0\n    y = 2',
        false,
      );
      expect(text).toBe(around(['x = 1 ', 'z = 0', 'y = 2']));
    });
    fc.assert(property, options);
  });
});

test('a rewrite says what the model wrote', () => {
  fc.assert(
    fc.property(filler, filler, (old, content) => lf(keepLineEndings(old, lf(content))) === lf(content)),
    options,
  );
});

test.each([
  [
    'a deeper level in tabs',
    'func f() {\n\tx()\n}\n',
    '    x()',
    '    if a {\n        x()\n    }',
    'func f() {\n\tif a {\n\t\tx()\n\t}\n}\n',
  ],
  ['two spaces for four', 'if a:\n    b\n', 'if a:\n  b', 'if a:\n  if c:\n    b', 'if a:\n    if c:\n        b\n'],
  [
    'a block quoted without its indentation',
    'class A:\n    def f():\n        a\n',
    'def f():\n    a',
    'def f():\n    b\ndef g():\n    c',
    'class A:\n    def f():\n        b\n    def g():\n        c\n',
  ],
  ['a quote that begins at the first word', '\t\ta\n\t\tb\n', 'a\n        b', 'c\n        d', '\t\tc\n\t\td\n'],
  ['aligned columns', 'a   = 1\nbcd = 2\n', 'a = 1\n', '', 'bcd = 2\n'],
])('a loose match is indented as the file is: %s', (_, text, from, to, expected) => {
  expect(replaceText(text, from, to, false).text).toBe(expected);
});

test.each([
  ['a changed word', 'let total = 1;\n', 'let totl = 1;', 'miss'],
  ['other nesting', 'if a:\n    b\nc\n', 'if a:\n    b\n    c', 'miss'],
  ['two loose matches', '\tx = 1\n\t\tx = 1\n', '  x = 1', 'ambiguous'],
  ['overlapping matches', 'aaa', 'aa', 'ambiguous'],
])('nothing is guessed: %s', (_, text, from, kind) => {
  expect(replaceText(text, from, 'new', false).kind).toBe(kind);
});
