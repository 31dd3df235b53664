// What the name of a variable, field or header says about its value.

/**
 * - `password`: chosen by a person, so any text can be one.
 * - `token`: issued by a service. Parsers have tokens too, so in source code its value must look like one.
 * - `key`: often harmless, as `S3_KEY` is. Only a value that looks random is a secret.
 */
export type SecretKind = 'password' | 'token' | 'key';

/** Every name that `secretKindOf` knows has one of these in it. */
export const NAME_HINTS = 'pass|pwd|secret|token|key|cred|auth|salt|sig|cookie|session|[_-](?:pw|pat|pin)\\b';

const PASSWORD = /(?:password|passwd|passphrase|passcode|secret)$|^(?:ssh|db|pg|require|store|key|smtp)pass$/;
/** On their own these are a test's result, the current folder, or a part of a chip. */
const SHORT_PASSWORD = /^(?:pass|pwd|pw|pin)$/;
const TOKEN = /token$|^credentials?$|^creds$|^(?:api|access|secret|private|app|auth|master|license)key$|^masterauth$/;
const KEY = /^(?:keys?|secrets|tokens|passwords|auth|authorization|salt|pat|cookie|session|sessionid|signature)$/;
const KEY_OWNER = /^(?:api|access|secret|private|auth|master|license|encryption|signing|account|subscription)$/;
const LOGIN_OWNER =
  /^(?:db|database|pg|postgres|mysql|mariadb|mongo|mongodb|redis|rabbitmq|smtp|mail|email|ftp|sftp|ssh|ldap|proxy|admin|root|user|default|auth|login|keystore|store|key|cert|bind|sa)$/;
const HARMLESS_OWNER =
  /^(?:public|pub|publishable|site|cache|sort|partition|primary|foreign|idempotency|object|row|page|next|continuation|cancel|cancellation|csrf|xsrf|is|has|use|show|no|max|min|num|eos|bos|pad|unk|sep|cls|mask)$/;
/** `DB_PASSWORD_PROD` is as secret as `DB_PASSWORD`. */
const VARIANT = /^(?:\d+|prod|production|dev|staging|test|live|old|new|base|b64|base64|hex|value|ro|rw)$/;
/** `TOKEN_URL` says something about a secret, and is none. */
const PROPERTY =
  /^(?:id|ids|file|path|dir|url|uri|endpoint|name|names|type|length|len|size|count|limit|ttl|header|field|label|prefix|pattern|regex|hash|sha|sha1|sha256|digest|fingerprint|algorithm|method|arn|ref|version|sock|host|domain|user|username)$/;

const wordsOf = (name: string): string[] =>
  (name.match(/[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+/g) ?? []).map((word) => word.toLowerCase());

export function secretKindOf(name: string): SecretKind | undefined {
  const words = wordsOf(name);
  while (words.length > 1 && VARIANT.test(words.at(-1) ?? '')) words.pop();
  const last = (words.at(-1) ?? '').replace(/\d+$/, '');
  const owner = words.at(-2) ?? '';
  if (PASSWORD.test(last)) return /^(?:is|has|use|show|no)$/.test(owner) ? undefined : 'password';
  if (SHORT_PASSWORD.test(last)) {
    if (LOGIN_OWNER.test(owner)) return 'password';
    if (last === 'pin' || /^(?:old_?)?pwd$/i.test(name)) return name === 'Pwd' ? 'password' : undefined;
    return owner && name === name.toUpperCase() ? 'token' : 'key';
  }
  if (HARMLESS_OWNER.test(owner) || PROPERTY.test(last)) return undefined;
  if (TOKEN.test(last) || (last === 'key' && KEY_OWNER.test(owner))) return 'token';
  if (last === 'auth' && (/(?:^|_)_auth$/i.test(name) || /^(?:rediscli|basic)$/.test(owner))) return 'token';
  if (/^(?:keys?|signature|session)$/.test(last)) return owner ? 'key' : undefined;
  return KEY.test(last) || words.some((word) => PASSWORD.test(word) || TOKEN.test(word)) ? 'key' : undefined;
}

/** `password` or `db_password`, but not `reset_password`, which may be the name of a page or an action. */
export function namesALogin(name: string): boolean {
  const words = wordsOf(name);
  return secretKindOf(name) === 'password' && (words.length === 1 || words.some((word) => LOGIN_OWNER.test(word)));
}

/** Whether a variable is kept from the model's commands. A harmless one that is missed there can be passed by name. */
export function isSecretVariable(name: string): boolean {
  if (/^OTEL_\w*HEADERS$/i.test(name)) return true;
  const kind = secretKindOf(name);
  if (kind === 'password' || kind === 'token') return true;
  if (kind === 'key' && /_(?:KEYS?|PAT|AUTH|SALT|COOKIE)$|^(?:BW|OP)_SESSION/i.test(name)) return true;
  return /(?:^|_)(?:TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)(?:_|$)/i.test(
    name,
  );
}
