// Matches hosts against the patterns that say what a sandbox may reach.
import { matchesWildcard } from '../../core/rules.ts';

export const HOST_GROUPS: Record<string, string[]> = {
  npm: ['registry.npmjs.org', 'registry.yarnpkg.com'],
  pypi: ['pypi.org', 'files.pythonhosted.org'],
  crates: ['crates.io', 'index.crates.io', 'static.crates.io'],
  go: ['proxy.golang.org', 'sum.golang.org'],
  maven: ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'services.gradle.org'],
  rubygems: ['rubygems.org', 'index.rubygems.org'],
  github: ['github.com', 'codeload.github.com', '*.githubusercontent.com'],
};

const expandGroups = (patterns: readonly string[]): string[] =>
  patterns.flatMap((pattern) =>
    Object.hasOwn(HOST_GROUPS, pattern) ? (HOST_GROUPS[pattern] ?? []) : [pattern.toLowerCase()],
  );

/** Matches a host against allow rules. A pattern without a port matches every port. */
export const isHostAllowed = (patterns: readonly string[], host: string, port: number): boolean =>
  expandGroups(patterns).some((pattern) => matchesWildcard(/:\d+$/.test(pattern) ? `${host}:${port}` : host, pattern));

const LOOPBACK = /^(?:(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;

/** Normalizes a host as a URL does: a name to punycode, and an IP address to its standard form. */
const canonicalHost = (host: string): string =>
  (URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : host)
    .replaceAll('%2A', '*')
    .replace(/\.$/, '');

/**
 * Matches a host against deny or ask rules. These match widely: a host's subdomains count too, and any name of the
 * loopback interface matches all the others.
 */
export function isHostRestricted(patterns: readonly string[], rawHost: string, port: number): boolean {
  const host = canonicalHost(rawHost);
  return expandGroups(patterns).some((pattern) => {
    const [, patternHost = '', patternPort = port] = /^(.*?)(?::(\d+))?$/s.exec(pattern) ?? [];
    const name = canonicalHost(patternHost);
    const hostMatches =
      matchesWildcard(host, name) || matchesWildcard(host, `*.${name}`) || (LOOPBACK.test(host) && LOOPBACK.test(name));
    return hostMatches && Number(patternPort) === port;
  });
}

/** The `--allow-host` value that would allow this host and port. */
export function allowHostValue(host: string, port: number): string {
  const group = Object.keys(HOST_GROUPS).find((name) => isHostAllowed([name], host, port));
  return group ?? (port === 443 || port === 80 ? host : `${host}:${port}`);
}

const GRANT_PREFIX = 'host ';
/** How the answer "always" for a host is stored among a project's grants. */
export const hostGrant = (host: string): string => GRANT_PREFIX + host;
export const grantedHosts = (grants: string[]): string[] =>
  grants.flatMap((grant) => (grant.startsWith(GRANT_PREFIX) ? grant.slice(GRANT_PREFIX.length) : []));

/**
 * The allowed ports on the host's loopback interface. Each is forwarded as raw TCP to the same port in the sandbox, so
 * the server need not speak HTTP.
 */
export function loopbackPorts(patterns: readonly string[]): number[] {
  const ports = patterns.map((pattern) => Number(/^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(pattern)?.[1]));
  return [...new Set(ports.filter((port) => port > 0))];
}
