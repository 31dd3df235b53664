// Which hosts a sandbox may reach.
import { fits } from '../../core/rules.ts';

export const HOST_GROUPS: Record<string, string[]> = {
  npm: ['registry.npmjs.org', 'registry.yarnpkg.com'],
  pypi: ['pypi.org', 'files.pythonhosted.org'],
  crates: ['crates.io', 'index.crates.io', 'static.crates.io'],
  go: ['proxy.golang.org', 'sum.golang.org'],
  maven: ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'services.gradle.org'],
  rubygems: ['rubygems.org', 'index.rubygems.org'],
  github: ['github.com', 'codeload.github.com', '*.githubusercontent.com'],
};

const expanded = (patterns: readonly string[]): string[] =>
  patterns.flatMap((pattern) =>
    Object.hasOwn(HOST_GROUPS, pattern) ? (HOST_GROUPS[pattern] ?? []) : [pattern.toLowerCase()],
  );

/** A pattern without a port is for every port. */
export const isAmong = (patterns: readonly string[], host: string, port: number): boolean =>
  expanded(patterns).some((pattern) => fits(/:\d+$/.test(pattern) ? `${host}:${port}` : host, pattern));

const LOOPBACK = /^(?:(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;

/** As a URL has it: in ASCII, and an address in its usual form. */
const canonical = (host: string): string =>
  (URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : host)
    .replaceAll('%2A', '*')
    .replace(/\.$/, '');

/** For rules that deny or ask: a host's subdomains count too, and every name of this machine stands for all. */
export function isRestricted(patterns: readonly string[], given: string, port: number): boolean {
  const host = canonical(given);
  return expanded(patterns).some((pattern) => {
    const [, written = '', onlyPort = port] = /^(.*?)(?::(\d+))?$/s.exec(pattern) ?? [];
    const name = canonical(written);
    const isNamed = fits(host, name) || fits(host, `*.${name}`) || (LOOPBACK.test(host) && LOOPBACK.test(name));
    return isNamed && Number(onlyPort) === port;
  });
}

/** What to give `--allow-host` to reach it. */
export function flagValueFor(host: string, port: number): string {
  const group = Object.keys(HOST_GROUPS).find((name) => isAmong([name], host, port));
  return group ?? (port === 443 || port === 80 ? host : `${host}:${port}`);
}

/** Servers of the user's on this machine, which need not speak HTTP. They appear at the same port inside. */
export const loopbackPorts = (patterns: readonly string[]): number[] => [
  ...new Set(patterns.flatMap((pattern) => Number(/^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(pattern)?.[1]) || [])),
];
