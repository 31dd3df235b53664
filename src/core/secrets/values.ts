// Judges what a value looks like: random, a well-known default, or a placeholder for a value that is kept elsewhere.

const PIECES = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const MAX_EXAMINED_CHARS = 200;

/** Words and names change between letters, digits and case rarely. Generated text does so every few characters. */
export function looksRandom(whole: string): boolean {
  const value = whole.slice(0, MAX_EXAMINED_CHARS);
  if (value.length < 10 || /[ \t]/.test(value)) return false;
  const runs = value.match(/[A-Za-z\d]+/g) ?? [];
  const pieces = value.match(PIECES) ?? [];
  const changes = pieces.length - runs.length;
  const length = pieces.join('').length;
  const inWords = pieces.filter(isPronounceable).join('').length;
  if (changes >= 5 && length / pieces.length < 4.5 && inWords < length * 0.6) return true;
  return runs.some(
    (run) => run.length >= 16 && new Set(run).size > 6 && (/^[a-f\d]+$/i.test(run) || hasFewVowels(run)),
  );
}

const isPronounceable = (piece: string): boolean =>
  piece.length >= 3 && /[aeiouy]/i.test(piece) && !/[^aeiouy]{5}/i.test(piece);

const hasFewVowels = (run: string): boolean =>
  /[^aeiouy]{7}/i.test(run) && run.replace(/[^aeiou]/gi, '').length < run.length * 0.25;

/** The words that examples, tests and local databases use as passwords. */
const STOCK_WORDS =
  `password passwd passphrase pass pwd pw passw0rd secret secrets token key api access auth private client user username
  admin administrator root guest test testing tests example sample demo default local localhost dev development prod production staging
  foo bar baz qux abc def xyz asdf qwerty fake mock my your the some a an new old wrong bad good invalid valid incorrect other super top
  change changeme changethis changeit me this here replace insert placeholder todo redacted hidden masked value string str not real very
  postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic elasticsearch minio minioadmin docker app db database
  refresh bearer basic id oauth jwt session x`.split(/\s+/);
const STOCK = new RegExp(`^(?:${STOCK_WORDS.join('|')}|[^a-z]){1,24}$`);

/** Whether the value is made of stock words and at most a few digits, like `postgres`, `test123` or `your-api-key`. */
export function isStockValue(value: string): boolean {
  const digits = value.replace(/1234?5?6?7?8?9?0?/, '').replace(/\D/g, '');
  return value.length <= 40 && digits.length <= 2 && STOCK.test(value.toLowerCase());
}

const SWITCH =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|required|optional|enabled|disabled|inherit|read|write|include|omit|same-origin|always|never|auto|-?\d{1,3}|~)$/i;
const REFERENCE =
  /^\$[A-Z_][A-Z\d_]*$|^\$[a-z_]+$|^\$[\d@*]$|\$\{|\$\(|\$env:|\{\{|#\{|<%|^%\w+%$|^%(?:\(\w+\))?[sdvqr]$|^\{[\w.[\]'"()]*\}['"]?$|^<.*>$|^\[.*\]$|^@[\w.]+@$|^`|^(?:op|vault|env|file|arn|secretsmanager):|^ENC[[(]/;
const BLANKED = /^[*x.•#_-]+$|^(.)\1+$|\*{3}|x{6}|\.{3}|…|\[masked|-----BEGIN|^your[_ -]|[_ -]here$|EXAMPLE(?:KEY)?$/i;
const PATH = /^(?:~|\.{1,2}|\$\w+)\/|^\/(?:(?:[a-z._-]{2,}\d?|Users)\/|[a-z]+$)|^[A-Z]:\\|^[a-z][a-z\d+.-]*:\/\//;
const VERSION = /^(?:[\^~=<>]+ ?v?\d+(?:\.[\dx*]+)*|v?\d+\.\d+\.[\dx]+)(?:[-+ ,].*)?$|^workspace:/;

/**
 * Whether the value is a switch, a variable reference, a blank to fill in, a path or a version. None is ever a secret.
 */
export function isPlaceholder(whole: string): boolean {
  const value = whole.slice(0, MAX_EXAMINED_CHARS);
  return !value || [SWITCH, REFERENCE, BLANKED, PATH, VERSION].some((pattern) => pattern.test(value));
}

/**
 * Whether the value is unusual enough to be the secret wherever it appears. A plain word, name or number may mean
 * something else in another place.
 */
export function isDistinctive(value: string): boolean {
  if (value.length < 6 || isStockValue(value)) return false;
  if (/^\d+$/.test(value)) return value.length >= 12;
  const isPlain = /^[A-Za-z][a-z]*$|^[A-Z]+$|^[a-z]+[_. -][a-z]+$/.test(value);
  return !isPlain || value.length >= 15;
}
