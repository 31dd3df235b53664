import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../src/util/errors.ts';
import { endpoint } from '../support/endpoint.ts';
import { project } from '../support/project.ts';
import { fileOf, lay, read } from '../support/readers.ts';
import { SAMPLES } from '../support/samples.ts';

function reading(kind, content) {
  const { folder } = project();
  lay(kind, folder, content);
  return read(kind, folder);
}

async function faultOf(reads) {
  const error = await reads.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

/** A pattern in a sample stands for a text that it matches. */
function like(value) {
  if (value instanceof RegExp) return expect.stringMatching(value);
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(like);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, like(each)]));
}

const ANY = /./;
const YAML = /\.(?:yaml|md)$/;
const DATA = /\.(?:yaml|jsonl?|toml)$/;

/** A way of saving or typing a file, the files that it is for, and what it does to one. */
const WAYS = [
  ['as it is', ANY, (text) => text],
  ['with a BOM and CRLF', ANY, (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['with CR alone', ANY, (text) => text.replaceAll('\n', '\r')],
  ['with no last line break', ANY, (text) => text.trimEnd()],
  ['between blank lines', ANY, (text) => `\n \n${text}\n\n \n`],
  ['with spaces at the ends of lines', ANY, (text) => text.replace(/^(?:---|.*[:=].*)$/gm, '$&  ')],
  ['with spaces from a web page', ANY, (text) => text.replace(/^ +|(?<=[:=]) /gm, (s) => '\u00a0'.repeat(s.length))],
  ['with comments', /\.(?:yaml|toml)$/, (text) => `# Mine\n${text.replace('\n', ' # as agreed\n')}`],
  ['with comments', /\.jsonl?$/, (text) => `// Mine\n${text.replace('\n', ' // as {agreed\n')}`],
  ['below a comment', /(?<!AGENTS)\.md$/, (text) => `<!-- Mine -->\n${text}`],
  ['between the marks of a document', /\.yaml$/, (text) => `---\n${text}...\n`],
  ['with trailing commas', /\.json$/, (text) => text.replace(/(?<=[^,[{])\n(?=\s*[\]}])/g, ',\n')],
  ['indented by tabs', /\.json$/, (text) => text.replaceAll('  ', '\t')],
  ['with keys in capitals', YAML, (text) => text.replace(/^[\w-]+:/gm, (key) => key.toUpperCase())],
  ['with numbers and truths in quotes', ANY, (text) => text.replace(/(?<=[:=] )(?:[\d.]+|true)(?=,?$)/gm, '"$&"')],
  ['with True for true', YAML, (text) => text.replaceAll(': true', ': True')],
  ['with yes for true', YAML, (text) => text.replaceAll(': true', ': yes')],
];

describe.each(Object.entries(SAMPLES))('a file of %s', (kind, [text, expected]) => {
  const name = fileOf(kind);

  test.each(WAYS.filter(([, files]) => files.test(name)))('reads like a clean one %s', async (_, __, change) => {
    expect({ value: await reading(kind, change(text)) }).toMatchObject({ value: like(expected) });
  });

  test('is refused with its line if it is not UTF-8', async () => {
    const line = text.split('é')[0].split('\n').length;
    const cause = 'this is not text in UTF-8. Save it as UTF-8.';
    expect(await faultOf(reading(kind, Buffer.from(text, 'latin1')))).toContain(`${name}:${line}: ${cause}`);
    for (const mark of ['\ufeff', ''])
      expect(await faultOf(reading(kind, Buffer.from(mark + text, 'utf16le')))).toContain(`${name}:1: ${cause}`);
  });

  test('is not passed over if it is a link that leads nowhere', async () => {
    const { folder } = project();
    symlinkSync('gone.md', lay(kind, folder));
    expect(await faultOf(read(kind, folder))).toContain(`${name} is a link to gone.md, which leads to no file`);
  });

  if (DATA.test(name))
    test('is refused in a code fence', async () => {
      expect(await faultOf(reading(kind, `\n\`\`\`\n${text}\`\`\`\n`))).toContain(`${name}:2: it stands in a code`);
    });
});

test.each([
  ['settings', 'maxSteps: 1\nverify: ! grep -r TODO\n', '2: YAML takes a leading ! for a tag'],
  ['settings', 'maxSteps: 1\n---\nmaxSteps: 2\n', '2: a second document begins here'],
  ['settings', 'protect:\n  - *.lock\n', '2: *.lock names no anchor. Put quotes around'],
  ['settings', 'effort: low\nmaxSteps:7\n', '2: Implicit map keys need to be followed by map values'],
  ['settings', '<<<<<<< HEAD\neffort: low\n=======\n', '1: Implicit keys need to be on a single line'],
  ['graph', 'nodes:\n\t- id: a\n', '2: Tabs are not allowed as indentation. Use spaces.'],
  ['graph', 'goal: a\ntask: Compare: a and b\n', '2: Nested mappings are not allowed in compact mappings. Put quotes'],
  ['graph', 'goal: a\ntask: {{name}}\n', '2: expected a name before the colon'],
  ['graph', 'goal: "C:\\data"\n', '1: Invalid escape sequence \\d. Write a backslash twice'],
  ['graph', 'goal: a\nnodes: &all [*all]\n', '2: *all stands within what it names'],
  ['graph', 'goal: a\n__proto__: {task: b}\n', '2: __proto__ cannot be a key'],
  ['profile', 'planFirst: true\nkeepStep: 3\n', '2: there is no field "keepStep". Did you mean keepSteps?'],
  ['profile', 'keepSteps: 3\nkeepSteps: 4\n', '2: keepSteps is set twice'],
  ['cluster', 'postgres: postgres://127.0.0.1/db\ntemporal:\n  adress: a\n', '3: there is no field "adress"'],
  ['features', '[\n{"description": “A”}]', '2: not JSON: invalid symbol, at “A”. Keys and text stand in straight'],
  ['features', '[{"description": "A",\n"check": "a"}\n{}]', '3: not JSON: comma expected'],
  ['features', '[{"description": "A",\n"check": "a"', '2: not JSON: close brace expected, at the end'],
  ['features', '[{"description": "A",\n"check": "a",\n"check": "b"}]', '3: check is set twice'],
  ['features', '[{"description": "A",\n"chek": "a"}]', '2: feature 1: there is no field "chek". Did you mean check?'],
  ['manifest', '{\n"skills": "../others"}', '2: "skills" names ../others, which is not in the plugin'],
  ['hooks', '{"hooks": {\n"PreTolUse": []}}', '2: its hooks are left out: there is no "PreTolUse". Did you mean'],
  ['hooks', '{"Stop": [{"hooks": [\n{"commnd": "a"}]}]}', '2: its hooks are left out: there is no "commnd"'],
  ['servers', '{"db": {\n"command": "C:\\db"}}', '2: not JSON: invalid escape character'],
  ['servers', '{"db": {"command": "a",\n"args": "b c"}}', '2: the server db is left out: args: expected a list'],
  ['servers', '\n["db"]', '2: expected a JSON object'],
  ['benchmark', `${SAMPLES.benchmark[0]}{"instance_id": "thr`, '3: this entry does not end at all'],
  ['benchmark', SAMPLES.benchmark[0].replace('two', 'one'), '2: one is there twice'],
  ['task', '[agent]\n\ntimeout_secs = 5\n', '3: there is no field "timeout_secs". Did you mean timeout_sec?'],
  ['task', '[verifier]\ntimeout_sec = 5\n[agent]\ntimeout_sec = "soon"\n', '4: timeout_sec: expected a number'],
  ['codex', '[mcp_servers.db]\ncommand = node\n', '2: not TOML'],
  ['skill', '---\nname: a\n\nTag it.\n', '1: the front matter has no closing line'],
  ['skill', '---\nname: a\nName: b\n---\nTag it.\n', '3: name is set twice'],
  ['command', '---\n\ndisable-model-invocation: maybe\n---\nGo.', '3: disable-model-invocation: expected true or'],
  ['role', '---\nname: a\ntool: Read\n---\nGo.', '3: there is no field "tool". Did you mean tools?'],
  ['memory', '---\ntitle: a\nupdated: 03/04/2026\n---\nb', '3: updated: expected a day such as 2026-03-31'],
])('a fault in a file of %s has its line and cause: %j', async (kind, text, fault) => {
  expect(await faultOf(reading(kind, text))).toContain(`${fileOf(kind)}:${fault}`);
});

test.each([
  ['skill', '---\ndescription: Use when: it ships\nhint: [a] [b]\n---\n', [{ description: 'Use when: it ships' }]],
  ['skill', '---\ndescription: *Always* use it\n---\n', [{ description: '*Always* use it' }]],
  ['skill', '# Ship it\n\nTag it.\n\n---\n', [{ name: /:release$/, description: 'Ship it' }]],
  ['graph', 'nodes:\n- &a {id: 007, run: ls}\n- {<<: *a, id: no}\n', { nodes: [{ id: '007' }, { id: 'no' }] }],
  ['servers', '{"a": {"command": "a", "args": [12345678901234567890]}}', [{ args: ['12345678901234567890'] }]],
  ['memory', '# The sign \ufffd is text too\n', { title: 'The sign \ufffd is text too' }],
])('a file of %s reads as its writer meant it: %j', async (kind, text, expected) => {
  expect(await reading(kind, text)).toMatchObject(like(expected));
});

test.each(['Edit|Write', 'edit | write', 'Edit, Write'])('a hook for %j is for those two tools', async (matcher) => {
  const [hook] = await reading('hooks', JSON.stringify({ PreToolUse: [{ matcher, hooks: [{ command: 'a' }] }] }));
  expect(['Edit', 'Write', 'TodoWrite', 'Bash'].filter((name) => hook.matcher.test(name))).toEqual(['Edit', 'Write']);
});

test('an entry of memory that cannot be read is listed with its fault, and can be forgotten', async () => {
  const work = project({ '../data/memory/user/a.md': Buffer.from('A\ncafé', 'latin1') });
  expect((await work.cli('memory', 'list')).stderr).toContain('a.md:2: this is not text in UTF-8');
  expect((await work.cli('memory', 'forget', 'user/a.md')).code).toBe(0);
  expect(work.read('../data/memory/user/a.md')).toBeUndefined();
});

test('notes on a project that cannot be read are not written over', async () => {
  const work = project({
    'feature_list.json': '[{"description": "A", "check": "true"}]',
    'progress.md': Buffer.from('A\ncafé', 'latin1'),
  });
  const { flags } = await endpoint([]);
  expect((await work.cli('project', 'Build it.', ...flags)).stderr).toContain('progress.md:2: this is not text in');
  expect(work.read('progress.md', 'latin1')).toBe('A\ncafé');
});
