// The values of a Kubernetes Secret, which are secret whatever their names are.
import type { SecretSpan } from './span.ts';
import { looksRandom, standsForAnother } from './values.ts';

const KIND = /\bkind"?: ["']?Secret["']?,?[ \t]*\r?$/m;
const DATA = /^( *)"?(?:data|stringData)"?:[ \t{]*\r?$/;
/** A name with its value, or a line of a value that has several. */
const ENTRY = /^ *(?:"?([\w.-]+)"?:(?: +|\r?$))?["']?([^\r]*?)["']?,?(?: #.*)?\r?$/d;
const MAX_LINE_CHARS = 20_000;

export function findKubernetesSecrets(text: string): SecretSpan[] {
  if (!KIND.test(text)) return [];
  const spans: SecretSpan[] = [];
  let offset = 0;
  for (const document of text.split(/^(?=---)/m)) {
    if (KIND.test(document)) for (const span of valuesIn(document, offset)) spans.push(span);
    offset += document.length;
  }
  return spans;
}

function* valuesIn(document: string, offset: number): Generator<SecretSpan> {
  let dataIndent = Infinity;
  let label = 'data';
  for (const { 0: line, index } of document.matchAll(/[^\n]+/g)) {
    const indent = line.search(/\S/);
    if (indent < 0 || line[indent] === '#' || line.length > MAX_LINE_CHARS) continue;
    if (indent <= dataIndent) {
      dataIndent = DATA.exec(line)?.[1]?.length ?? Infinity;
      continue;
    }
    const { 1: name, 2: value = '', indices } = ENTRY.exec(line) ?? ({} as Partial<RegExpExecArray>);
    label = name ?? label;
    const start = offset + index + (indices?.[2]?.[0] ?? 0);
    if (/^[|>][+-]?$/.test(value) || standsForAnother(value)) continue;
    yield { start, end: start + value.length, label, isWeak: !looksRandom(value) };
  }
}
