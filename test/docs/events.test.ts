// The page of JSON events lists the types and fields that the code declares.
import ts from 'typescript';
import { expect, test } from 'vitest';
import { expectPage, readPage } from './pages.ts';

const PAGE = 'docs/reference/events.md';
const SOURCE = 'src/core/events.ts';
const COMMON_FIELDS = ['type', 'seq', 'at', 'elapsed'];
const TABLE_ROWS = /(?<=^\| Type \| Fields \|.*\n.*\n)(?:\|.*\n)*/m;

/** The core's events, each with a description of its fields. */
function readEventTypes() {
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es5.d.ts'], types: [] };
  // No package's types reach an event, and reading them would take most of the time.
  const fileExists = (path) => !path.includes('node_modules') && ts.sys.fileExists(path);
  const program = ts.createProgram([SOURCE], options, { ...ts.createCompilerHost(options), fileExists });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(SOURCE)));
  const union = checker.getDeclaredTypeOfSymbol(exported.find(({ name }) => name === 'RunEvent'));

  function describeType(type) {
    if (type.flags & ts.TypeFlags.BooleanLike) return 'boolean';
    if (type.flags & ts.TypeFlags.NumberLike) return 'number';
    if (type.flags & ts.TypeFlags.StringLike) return 'string';
    if (type.isUnion() && type.types.every((member) => member.isStringLiteral()))
      return type.types
        .map(({ value }) => `"${value}"`)
        .sort()
        .join(' or ');
    return checker.isArrayType(type) ? 'list' : 'object';
  }

  function describeField(field) {
    const mark = field.flags & ts.SymbolFlags.Optional ? '?' : '';
    return `\`${field.name}${mark}\` ${describeType(checker.getNonNullableType(checker.getTypeOfSymbol(field)))}`;
  }

  return union.types.flatMap((event) => {
    const tag = checker.getTypeOfSymbol(event.getProperty('type'));
    const fields = event.getProperties().filter(({ name }) => !COMMON_FIELDS.includes(name));
    return tag.isStringLiteral() ? [{ type: tag.value, fields: fields.map(describeField).join(', ') }] : [];
  });
}

test('each event has a row, whose fields are those of the code; "vitest -u" rewrites the fields', async () => {
  const page = readPage(PAGE);
  const rows = [...TABLE_ROWS.exec(page)[0].matchAll(/^\| `(.*?)` \|.*?\| (.*) \|$/gm)];
  const fieldsByType = new Map(readEventTypes().map(({ type, fields }) => [type, fields]));
  expect(rows.map(([, type]) => type).sort()).toEqual([...fieldsByType.keys()].sort());

  const table = rows.map(([, type, meaning]) => `| \`${type}\` | ${fieldsByType.get(type)} | ${meaning} |\n`).join('');
  await expectPage(
    PAGE,
    page.replace(TABLE_ROWS, () => table),
  );
});
