// Finds the values of a Kubernetes Secret, which are secret whatever their names are.
import type { SecretSpan } from './span.ts';
import { isPlaceholder, looksRandom } from './values.ts';

const SECRET_KIND = /\bkind"?: ["']?Secret["']?,?[ \t]*\r?$/m;
const DATA_KEY = /^( *)"?(?:data|stringData)"?:[ \t{]*\r?$/;
/** A name with its value, or one line of a multi-line value. */
const DATA_ENTRY = /^ *(?:"?([\w.-]+)"?:(?: +|\r?$))?["']?([^\r]*?)["']?,?(?: #.*)?\r?$/d;
const MAX_LINE_CHARS = 20_000;

export function findKubernetesSecrets(text: string): SecretSpan[] {
  if (!SECRET_KIND.test(text)) return [];
  const spans: SecretSpan[] = [];
  let offset = 0;
  for (const document of text.split(/^(?=---)/m)) {
    if (SECRET_KIND.test(document)) for (const span of findDataValues(document, offset)) spans.push(span);
    offset += document.length;
  }
  return spans;
}

function* findDataValues(document: string, offset: number): Generator<SecretSpan> {
  let dataIndent = Infinity;
  let label = 'data';
  for (const { 0: line, index } of document.matchAll(/[^\n]+/g)) {
    const indent = line.search(/\S/);
    if (indent < 0 || line[indent] === '#' || line.length > MAX_LINE_CHARS) continue;
    if (indent <= dataIndent) {
      dataIndent = DATA_KEY.exec(line)?.[1]?.length ?? Infinity;
      continue;
    }
    const entry = DATA_ENTRY.exec(line);
    label = entry?.[1] ?? label;
    const value = entry?.[2] ?? '';
    const start = offset + index + (entry?.indices?.[2]?.[0] ?? 0);
    if (/^[|>][+-]?$/.test(value) || isPlaceholder(value)) continue;
    yield { start, end: start + value.length, label, isWeak: !looksRandom(value) };
  }
}
