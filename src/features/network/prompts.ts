// What the model and the user are told about hosts and servers.
import type { SandboxServer } from '../../core/workspace.ts';
import { formatList } from '../../util/text.ts';

export const hostQuestion = (host: string): string => `connect to ${host}`;

export const hostsOpened = (hosts: string[]): string => `The user has opened the network to ${formatList(hosts, 10)}.`;

export const describeServer = ({ port, url }: SandboxServer): string =>
  url
    ? `The user can reach the server on port ${port} at ${url}.`
    : `The user cannot reach the server on port ${port}, which is inside the sandbox, unless they pass --publish ${port}.`;
