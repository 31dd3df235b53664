// Decides which assignments hold a secret. `password = pwd` is source code in a program, but a secret in an INI file.
import { findAssignments, type SecretAssignment } from './assignments.ts';
import { isLoginPasswordName } from './names.ts';
import type { SecretSpan } from './span.ts';
import { isPlaceholder, isStockValue, looksRandom } from './values.ts';

/**
 * `isSettings` says that the text is an env or configuration file. Otherwise it may be anything, including source code.
 */
export function findAssignedSecrets(text: string, isSettings: boolean): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const assignment of findAssignments(text, isSettings)) {
    const { name, value, start } = assignment;
    if (isPlaceholder(value)) continue;
    const isSecret = isSettings ? isSecretSetting(assignment) : isSecretAnywhere(assignment);
    if (!isSecret) continue;
    spans.push({ start, end: start + value.length, label: name, isWeak: !looksRandom(value) });
  }
  return spans;
}

function isSecretSetting({ name, kind, operator, value, isQuoted }: SecretAssignment): boolean {
  // A YAML tag, anchor or block, or the start of a nested structure.
  if (!isQuoted && /^[[{(](?:$|["' ]|.*[\]})]$)|^[|>][+-]?$|^[*&][a-z_-]+$|^!!?[A-Za-z]+(?: |$)/.test(value))
    return false;
  if (kind === 'key') return looksRandom(value) || value.startsWith('base64:');
  if (!operator.trim() && value.includes(' ')) return false;
  if (name === name.toUpperCase()) return true;
  if (isLoginPasswordName(name) && !value.includes(' ')) return value.toLowerCase() !== name.toLowerCase();
  return !(isAboutSecrets(value) && /^[A-Za-z_. -]+$/.test(value));
}

/**
 * Whether the value only mentions a secret, as a label, a message or a name does: "Wrong password", `access_token`,
 * `X-Api-Key`.
 */
const isAboutSecrets = (value: string): boolean => /pass|pwd|secret|token|key|auth|credential/i.test(value);
const isLabel = (value: string): boolean => !/\d/.test(value) && isAboutSecrets(value);

const TYPE_NAME =
  /^(?:str|string|bytes?|u?int|bool|boolean|number|float|any|unknown|object|text|char|[uif]|varchar)\d*$/i;
/** Matches source code: a call, an index, a member, a generic type, a pointer or a pattern. */
const EXPRESSION =
  /^[!&*@$(:-]*[A-Za-z_$][\w$]*(?:[([<{]|\??\.[A-Za-z_$]|::|->|!$|\?$)|^[[{(/\\<]|^[!&*@$:]+[A-Za-z_]\w*$/;

/** For text of an unknown kind, where an assignment is more often source code than a secret. */
function isSecretAnywhere(assignment: SecretAssignment): boolean {
  const { name, kind, operator, value, isQuoted, before, after } = assignment;
  if (isStockValue(value)) return false;
  if (looksRandom(value)) return isQuoted ? !isPattern(value) : !isCode(value);
  if (kind === 'key') return false;

  const isVariable = /^[A-Z][A-Z\d_]+$/.test(name);
  const isArgument = /^ ?[,)]/.test(after);
  // The syntax of a shell, an env file, the output of `env`, a URL's query or a connection string.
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
    return hasDigit || isJson || (value.length >= 8 && isLoginPasswordName(name)) || /[a-z][!@#$%^&*]/i.test(value);
  }
  // What remains is a line of YAML or a header, unless it is source code: there a name is a type or is followed by a
  // comma.
  if (isCode(value) || TYPE_NAME.test(value) || !/^(?:\s+#.*|["'].*)?\s*$/.test(after)) return false;
  if (!/^[ \t]*[:=]|value:/.test(operator)) return false;
  // Source code puts spaces around the sign, or indents an argument.
  if (operator === '=' && /^(?: *\d+\t)?[\w./:-]*$/.test(before)) return !isAboutSecrets(value) || /\W/.test(value);
  const isIdentifier = /^[A-Za-z_]\w*$/.test(value);
  if (/^\d{6,}$/.test(value)) return isLoginPasswordName(name);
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

/** Whether the value is an alphabet, a regular expression or a format string. */
const isPattern = (value: string): boolean =>
  /abcdefghijklm|ABCDEFGHIJKLM|\\[dwsb]|\[\^|[a-z]-[a-z].*\]|\(\?[:i<]|%[sdv]\b|\{\w*\}/.test(value);
