// Removes everything that could be a secret from the user's settings files, so that the sandbox can have a copy.

/** A value that cannot be a secret, whatever its name. */
const PLAIN_VALUE = /^["']?(?:true|false|\d{1,3})["']?$/;

export const stripUrlCredentials = (text: string): string => text.replace(/(:\/\/)[^\s/<>"']*@/g, '$1');

/**
 * Filters `key=value` or `key: value` lines. It keeps those whose value cannot be a secret, and those with a known safe
 * key.
 */
export function keepSafeLines(text: string, separator: '=' | ':', safeKeys: RegExp): string {
  const lines = text.split(/\r?\n/).filter((line) => {
    const separatorIndex = line.indexOf(separator);
    // In YAML an indented line is nested in another key. Its indentation is kept, so that the test below drops it.
    const key = separator === ':' ? line.slice(0, separatorIndex).trimEnd() : line.slice(0, separatorIndex).trim();
    const value = line.slice(separatorIndex + 1).trim();
    if (separatorIndex < 0 || !/^[@\w]/.test(key) || /auth|pass|secret|token|proxy/i.test(key)) return false;
    return (
      PLAIN_VALUE.test(value) ||
      (safeKeys.test(key) && !/pass|secret|token|proxy/i.test(value.replace(/^\S*:\/\/\S*$/, '')))
    );
  });
  return stripUrlCredentials(`${lines.join('\n')}\n`);
}

/**
 * Maven profiles hold repositories, but also properties such as a passphrase. Of these, only plain values and URLs are
 * kept.
 */
export const stripSecretProperties = (xml: string): string =>
  xml.replace(/<properties>.*?<\/properties>/gs, (properties) => {
    const entries = [...properties.matchAll(/<([\w.-]+)>\s*([^<]*?)\s*<\/\1>/g)];
    const kept = entries.filter(([, , value = '']) => PLAIN_VALUE.test(value) || /^\w+:\/\/[^?]*$/.test(value));
    return `<properties>${kept.map(([entry]) => entry).join('')}</properties>`;
  });
