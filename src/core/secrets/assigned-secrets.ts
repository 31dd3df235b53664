// Which assignments hold a secret. `password = pwd` is source code in a program, and a secret in an INI file.
import { type Assignment, assignmentsIn } from './assignments.ts';
import { namesALogin } from './names.ts';
import type { SecretSpan } from './span.ts';
import { isStockValue, looksRandom, standsForAnother } from './values.ts';

/** `isSettings`: the text is known to be an env or configuration file. Otherwise it may be anything, source code too. */
export function findAssignedSecrets(text: string, isSettings: boolean): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const assignment of assignmentsIn(text, isSettings)) {
    const { name, value, start } = assignment;
    if (standsForAnother(value) || !(isSettings ? isSecretSetting : isSecretAnywhere)(assignment)) continue;
    spans.push({ start, end: start + value.length, label: name, isWeak: !looksRandom(value) });
  }
  return spans;
}

function isSecretSetting({ name, kind, operator, value, isQuoted }: Assignment): boolean {
  // A YAML tag, anchor or block, or the start of a nested structure.
  if (!isQuoted && /^[[{(](?:$|["' ]|.*[\]})]$)|^[|>][+-]?$|^[*&][a-z_-]+$|^!!?[A-Za-z]+(?: |$)/.test(value))
    return false;
  if (kind === 'key') return looksRandom(value) || value.startsWith('base64:');
  if (!operator.trim() && value.includes(' ')) return false;
  if (name === name.toUpperCase()) return true;
  if (namesALogin(name) && !value.includes(' ')) return value.toLowerCase() !== name.toLowerCase();
  return !(isAboutSecrets(value) && /^[A-Za-z_. -]+$/.test(value));
}

/** A label, a message or another name: "Wrong password", `access_token`, `X-Api-Key`. */
const isAboutSecrets = (value: string): boolean => /pass|pwd|secret|token|key|auth|credential/i.test(value);
const isLabel = (value: string): boolean => !/\d/.test(value) && isAboutSecrets(value);

const TYPE_NAME =
  /^(?:str|string|bytes?|u?int|bool|boolean|number|float|any|unknown|object|text|char|[uif]|varchar)\d*$/i;
/** A call, an index, a member, a generic type, a pointer or a pattern. */
const EXPRESSION =
  /^[!&*@$(:-]*[A-Za-z_$][\w$]*(?:[([<{]|\??\.[A-Za-z_$]|::|->|!$|\?$)|^[[{(/\\<]|^[!&*@$:]+[A-Za-z_]\w*$/;

function isSecretAnywhere(assignment: Assignment): boolean {
  const { name, kind, operator, value, isQuoted, before, after } = assignment;
  if (isStockValue(value)) return false;
  if (looksRandom(value)) return isQuoted ? !isPattern(value) : !isCode(value);
  if (kind === 'key') return false;

  const isVariable = /^[A-Z][A-Z\d_]+$/.test(name);
  const isArgument = /^ ?[,)]/.test(after);
  // A shell, an env file, `env` itself, a URL's query or a connection string.
  if (operator === '=' && !isArgument) {
    if (isVariable && !/[.(]$/.test(before)) return isQuoted || !/^[\w.]+[([]|^[[{(]/.test(value);
    if (/[?&;]$|--[\w-]*$|\b(?:host|dbname|user)=\S+ $/.test(before))
      return value.length >= (kind === 'token' ? 8 : 4) && !isCode(value) && !isLabel(value);
  }
  if (/^(?:requirepass|masterauth)$/.test(name) || /\bENV $/.test(before)) return true;
  if (/[ \t]/.test(value) || value.length < 4) return false;
  const hasDigit = /\d/.test(value);
  if (isLabel(value)) return false;
  if (operator === ':-') return hasDigit;
  if (operator.startsWith('>')) return kind === 'password' || hasDigit;

  if (isQuoted) {
    if (isPattern(value)) return false;
    if (kind === 'token') return hasDigit && /[a-z]/i.test(value) && value.length >= 12;
    const isJson = /^\\?" ?:/.test(operator) && /^[a-z]/.test(value);
    return hasDigit || isJson || (value.length >= 8 && namesALogin(name)) || /[a-z][!@#$%^&*]/i.test(value);
  }
  // A line of YAML or a header. In source code a name would be followed by a comma, or be a type.
  if (isCode(value) || TYPE_NAME.test(value) || !/^(?:\s+#.*|["'].*)?\s*$/.test(after)) return false;
  if (!/^[ \t]*[:=]|value:/.test(operator)) return false;
  // Source code puts spaces around the sign, or indents an argument.
  if (operator === '=' && /^(?: *\d+\t)?[\w./:-]*$/.test(before)) return !isAboutSecrets(value) || /\W/.test(value);
  const isIdentifier = /^[A-Za-z_]\w*$/.test(value);
  if (/^\d{6,}$/.test(value)) return namesALogin(name);
  if (!isIdentifier) return /[a-z]/i.test(value) && (hasDigit || kind === 'password') && !/[.:]$/.test(value);
  if (!operator.includes(':') || operator.includes('=') || isAboutSecrets(value)) return false;
  if (/^x-/i.test(name) || operator.includes('value:')) return true;
  return /^[a-z]/.test(value) && (isVariable || (kind === 'password' && hasDigit));
}

function isCode(value: string): boolean {
  if (!looksRandom(value)) return EXPRESSION.test(value);
  if (/^[[{(]|^\/\^|^[\w.]+[([{]["']|^0x/.test(value)) return true;
  const names = value.split(/[^\w$]+/);
  if (EXPRESSION.test(value) && !names.some(looksRandom) && /^[\w$.:<>()[\]{},&*!?-]+$/.test(value)) return true;
  return (
    /^[A-Za-z_]\w*$/.test(value) && /[Tt]oken|[Ss]ecret|[Pp]assword|Key|_key/.test(value) && !/(?:\d\D+){3}/.test(value)
  );
}

/** An alphabet, a regular expression or a format string. */
const isPattern = (value: string): boolean =>
  /abcdefghijklm|ABCDEFGHIJKLM|\\[dwsb]|\[\^|[a-z]-[a-z].*\]|\(\?[:i<]|%[sdv]\b|\{\w*\}/.test(value);
