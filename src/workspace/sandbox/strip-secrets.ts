// Removes everything that could be a secret from the user's settings files, so that the sandbox can have a copy.

/** A value that cannot be a secret, whatever its name. */
const PLAIN = /^["']?(?:true|false|\d{1,3})["']?$/;

export const withoutLogins = (text: string): string => text.replace(/(:\/\/)[^\s/<>"']*@/g, '$1');

/**
 * Filters `key=value` or `key: value` lines. It keeps those whose value cannot be a secret, and those with a known safe
 * key.
 */
export function harmlessLines(text: string, separator: '=' | ':', harmlessKeys: RegExp): string {
  const lines = text.split(/\r?\n/).filter((line) => {
    const at = line.indexOf(separator);
    // In YAML an indented line is nested in another key. Its indentation is kept, so that the test below drops it.
    const key = separator === ':' ? line.slice(0, at).trimEnd() : line.slice(0, at).trim();
    const value = line.slice(at + 1).trim();
    if (at < 0 || !/^[@\w]/.test(key) || /auth|pass|secret|token|proxy/i.test(key)) return false;
    return (
      PLAIN.test(value) ||
      (harmlessKeys.test(key) && !/pass|secret|token|proxy/i.test(value.replace(/^\S*:\/\/\S*$/, '')))
    );
  });
  return withoutLogins(`${lines.join('\n')}\n`);
}

/**
 * Maven profiles hold repositories, but also properties such as a passphrase. Of these, only plain values and URLs are
 * kept.
 */
export const harmlessProfiles = (xml: string): string =>
  xml.replace(/<properties>.*?<\/properties>/gs, (properties) => {
    const entries = [...properties.matchAll(/<([\w.-]+)>\s*([^<]*?)\s*<\/\1>/g)];
    const kept = entries.filter(([, , value = '']) => PLAIN.test(value) || /^\w+:\/\/[^?]*$/.test(value));
    return `<properties>${kept.map(([entry]) => entry).join('')}</properties>`;
  });
