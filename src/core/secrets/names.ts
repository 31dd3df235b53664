// Decides from the name of a variable, field or header whether its value may be a secret.

/**
 * - `password`: chosen by a person, so any text can be one.
 * - `token`: issued by a service. Parsers have tokens too, so in source code its value must look like one.
 * - `key`: often harmless, as `S3_KEY` is. Only a value that looks random is a secret.
 */
export type SecretKind = 'password' | 'token' | 'key';

/** A regular expression for a quick search: every name that `classifySecretName` accepts contains a match. */
export const NAME_HINTS = 'pass|pwd|secret|token|key|cred|auth|salt|sig|cookie|session|[_-](?:pw|pat|pin)\\b';

const PASSWORD = /(?:password|passwd|passphrase|passcode|secret)$|^(?:ssh|db|pg|require|store|key|smtp)pass$/;
/**
 * These words need a qualifier, as in `DB_PASS`. Alone they mean a test result, the current directory or a hardware
 * pin.
 */
const SHORT_PASSWORD = /^(?:pass|pwd|pw|pin)$/;
const TOKEN = /token$|^credentials?$|^creds$|^(?:api|access|secret|private|app|auth|master|license)key$|^masterauth$/;
const KEY = /^(?:keys?|secrets|tokens|passwords|auth|authorization|salt|pat|cookie|session|sessionid|signature)$/;
const KEY_QUALIFIER = /^(?:api|access|secret|private|auth|master|license|encryption|signing|account|subscription)$/;
const LOGIN_QUALIFIER =
  /^(?:db|database|pg|postgres|mysql|mariadb|mongo|mongodb|redis|rabbitmq|smtp|mail|email|ftp|sftp|ssh|ldap|proxy|admin|root|user|default|auth|login|keystore|store|key|cert|bind|sa)$/;
const HARMLESS_QUALIFIER =
  /^(?:public|pub|publishable|site|cache|sort|partition|primary|foreign|idempotency|object|row|page|next|continuation|cancel|cancellation|csrf|xsrf|is|has|use|show|no|max|min|num|eos|bos|pad|unk|sep|cls|mask)$/;
/** Suffixes that are ignored: `DB_PASSWORD_PROD` is as secret as `DB_PASSWORD`. */
const VARIANT_SUFFIX = /^(?:\d+|prod|production|dev|staging|test|live|old|new|base|b64|base64|hex|value|ro|rw)$/;
/** Suffixes that name a property of a secret, not the secret itself, as in `TOKEN_URL`. */
const PROPERTY_SUFFIX =
  /^(?:id|ids|file|path|dir|url|uri|endpoint|name|names|type|length|len|size|count|limit|ttl|header|field|label|prefix|pattern|regex|hash|sha|sha1|sha256|digest|fingerprint|algorithm|method|arn|ref|version|sock|host|domain|user|username)$/;

const splitName = (name: string): string[] =>
  (name.match(/[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+/g) ?? []).map((word) => word.toLowerCase());

export function classifySecretName(name: string): SecretKind | undefined {
  const words = splitName(name);
  while (words.length > 1 && VARIANT_SUFFIX.test(words.at(-1) ?? '')) words.pop();
  const last = (words.at(-1) ?? '').replace(/\d+$/, '');
  const qualifier = words.at(-2) ?? '';
  if (PASSWORD.test(last)) return /^(?:is|has|use|show|no)$/.test(qualifier) ? undefined : 'password';
  if (SHORT_PASSWORD.test(last)) {
    if (LOGIN_QUALIFIER.test(qualifier)) return 'password';
    if (last === 'pin' || /^(?:old_?)?pwd$/i.test(name)) return name === 'Pwd' ? 'password' : undefined;
    return qualifier && name === name.toUpperCase() ? 'token' : 'key';
  }
  if (HARMLESS_QUALIFIER.test(qualifier) || PROPERTY_SUFFIX.test(last)) return undefined;
  if (TOKEN.test(last) || (last === 'key' && KEY_QUALIFIER.test(qualifier))) return 'token';
  if (last === 'auth' && (/(?:^|_)_auth$/i.test(name) || /^(?:rediscli|basic)$/.test(qualifier))) return 'token';
  if (/^(?:keys?|signature|session)$/.test(last)) return qualifier ? 'key' : undefined;
  return KEY.test(last) || words.some((word) => PASSWORD.test(word) || TOKEN.test(word)) ? 'key' : undefined;
}

/** True for `password` or `db_password`, but not for `reset_password`, which may name a page or an action. */
export function isLoginPasswordName(name: string): boolean {
  const words = splitName(name);
  return (
    classifySecretName(name) === 'password' && (words.length === 1 || words.some((word) => LOGIN_QUALIFIER.test(word)))
  );
}

/**
 * Whether an environment variable is withheld from the model's commands. It errs towards withholding, since the user
 * can pass a harmless variable by name.
 */
export function isSecretVariable(name: string): boolean {
  if (/^OTEL_\w*HEADERS$/i.test(name)) return true;
  const kind = classifySecretName(name);
  if (kind === 'password' || kind === 'token') return true;
  if (kind === 'key' && /_(?:KEYS?|PAT|AUTH|SALT|COOKIE)$|^(?:BW|OP)_SESSION/i.test(name)) return true;
  return /(?:^|_)(?:TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)(?:_|$)/i.test(
    name,
  );
}
