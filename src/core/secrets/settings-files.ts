// Recognises settings files, as opposed to source code, by their names, and finds the secrets in them.
import { createKnownSecretFinder, findSecretsInSettings, type KnownSecret } from './known-secrets.ts';
import { findSecrets, MASK_PATTERN_GLOBAL, maskSpans } from './masker.ts';
import type { SecretSpan } from './span.ts';
import { looksRandom } from './values.ts';

/**
 * - `secrets`: an env file, or another that exists to hold secrets.
 * - `config`: configuration that is read when the workspace is scanned.
 * - `data`: JSON or XML that may be anything. There is too much of it, so it is read only when a call names it.
 */
export type SettingsFileKind = 'secrets' | 'config' | 'data';

const ENV_FILE = /^\.?env(?:rc)?(?:[._-].*|~)?$|\.env(?:\..*|~)?$|^\.(?:flaskenv|dev\.vars|secrets?|Renviron)$/i;
const LOGIN_FILE =
  /^(?:[._]netrc|\.?pgpass(?:\.conf)?|\.(?:npmrc|yarnrc|pypirc|my\.cnf|git-credentials|s3cfg|boto|dockercfg|vault-token)|credentials|id_(?:rsa|dsa|ecdsa|ed25519))$|\.(?:pem|key|p8|ppk|tfvars|secret)$/i;
/** A file whose whole content is one secret, such as `secrets/db_password`. */
const VALUE_FILE =
  /(?:^|\/)(?:\.?secrets\/[\w-]+|(?:[\w-]*[._-])?(?:password|passwd|secret|token|api[_-]?key)|\.vault[_-]pass\w*)(?:\.txt)?$|\.key$/i;
const CONFIG_FILE = /\.(?:ya?ml|toml|ini|cfg|cnf|conf|config|properties)(?:\.(?:local|bak|orig))?$|^kubeconfig$/i;
const DATA_FILE = /\.(?:json[c5]?|xml|tfstate)$/i;
const NAMED_AS_CONFIG = /(?<![tj]s)config|settings|secret|credential|auth|account|^(?:local|default|dev|prod|staging)/i;

const SOURCE_FILE =
  /\.(?:[cm]?[jt]sx?|py[ci]?|rb|go|rs|java|kt|php|cs|[ch](?:pp)?|swift|exs?|lua|md|rst|html?|vue|map)$/i;
/** Templates have no real values, and in translations and schemas "password" is a word. */
const WITHOUT_SECRETS =
  /[._-](?:example|sample|template|tmpl|dist|schema)(?:\.\w+)?$|(?:^|\/)(?:example|sample)\.env$|[.-]lock\.\w+$|(?:^|\/)(?:package\.json$|(?:openapi|swagger|messages)[^/]*$|(?:locales?|i18n|l10n|lang|translations?)\/)/i;
const TEST_DATA = /(?:^|\/)(?:tests?|__tests__|spec|testdata|fixtures?|examples?|docs?)\//i;

/** `path` is relative to the workspace's root, if the file is in the workspace. */
export function settingsFileKind(path: string): SettingsFileKind | undefined {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (SOURCE_FILE.test(name)) return undefined;
  const kind = kindByName(path, name);
  return kind && !WITHOUT_SECRETS.test(path) ? kind : undefined;
}

function kindByName(path: string, name: string): SettingsFileKind | undefined {
  if (ENV_FILE.test(name) || LOGIN_FILE.test(name) || VALUE_FILE.test(path)) return 'secrets';
  if (CONFIG_FILE.test(name)) return 'config';
  if (!DATA_FILE.test(name)) return undefined;
  if (NAMED_AS_CONFIG.test(name)) return 'config';
  return TEST_DATA.test(path) ? undefined : 'data';
}

export function findSecretsInFile(path: string, text: string): KnownSecret[] {
  const kind = settingsFileKind(path);
  if (!kind) return [];
  // A password that equals a user, database or host name would mask that name everywhere.
  const publicNames = new Set(
    Array.from(text.matchAll(/(?:user|username|name|db|host)"? ?[:=] ?["']?([\w.-]+)/gi), ([, value]) => value),
  );
  return findSecretsInSettings(text, findFormatSpans(path, text)).map((secret) => {
    const mayBeAName = kind !== 'secrets' && (TEST_DATA.test(path) || /^[a-z._ -]+$/.test(secret.value));
    return { ...secret, isShared: publicNames.has(secret.value) || (mayBeAName && !looksRandom(secret.value)) };
  });
}

/** Masks a version of the file at `path`, or a patch of it, using only the secrets that this text itself reveals. */
export function maskFileText(path: string, text: string): string {
  // An earlier mask names its variable, and that name would pass for a secret.
  const secrets = findSecretsInFile(path, text.replace(/^[+-](?!-)/gm, '').replace(MASK_PATTERN_GLOBAL, ''));
  return maskSpans(text, findSecrets(text, createKnownSecretFinder(secrets)));
}

/** The secrets that only the file's format reveals, because no secret-like name comes before them. */
function findFormatSpans(path: string, text: string): SecretSpan[] {
  const spansOf = (pattern: RegExp, label: string): SecretSpan[] =>
    Array.from(text.matchAll(pattern), ({ indices }) => {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      return { start, end, label };
    });
  if (/pgpass/.test(path)) return spansOf(/^(?!#)(?:(?:\\.|[^:\\\n])*:){4}(.+)/dgm, 'password');
  if (/netrc$/.test(path)) return spansOf(/\bpassword[ \t]+(\S+)/dg, 'password');
  if (ENV_FILE.test(path.slice(path.lastIndexOf('/') + 1))) {
    // A long random value in an env file is a secret under any name that does not say otherwise.
    const spans = spansOf(
      /^(?:export )?(?!\w*(?:PUBLI|_ID\b|SHA|HASH|COMMIT))\w+=["']?([\w+/=-]{24,})["']?\s*$/dgm,
      'token',
    );
    return spans.filter(({ start, end }) => text[start] !== '/' && looksRandom(text.slice(start, end)));
  }
  if (VALUE_FILE.test(path))
    return spansOf(/^\s*(?![A-Z_]+=[^=])(\S{4,4000})\s*$/dg, path.slice(path.lastIndexOf('/') + 1));
  return [];
}
