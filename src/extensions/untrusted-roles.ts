// Restricts a project's subagent roles until the user trusts them, so that they cannot loosen a limit or a guard.
import type { Role } from '../core/roles.ts';
import { matchesWildcard } from '../core/rules.ts';
import type { ProjectStore } from '../settings/project.ts';
import { formatList } from '../util/text.ts';

interface RoleTrustOptions {
  /** The user's and the built-in roles, which a project's role replaces by taking the same name. */
  replaceable: Role[];
  project: ProjectStore;
  /** Record the roles as trusted, as they are now. */
  trust: boolean;
  warn(text: string): void;
}

export function restrictUntrustedRoles(roles: Role[], { replaceable, project, trust, warn }: RoleTrustOptions): Role[] {
  const restricted = roles.map((role) => restrictRole(role, replaceable));
  const needingTrust = roles.filter((role, index) => role !== restricted[index]);
  if (!needingTrust.length) return roles;

  const content = needingTrust.map(({ name, model, tools }) => [name, model, tools]);
  if (trust) project.trust('trustedRoles', content);
  if (project.trusts('trustedRoles', content)) return roles;
  const names = needingTrust.map(({ name }) => name);
  warn(
    `These roles of this folder are not trusted, so they choose no model, and have no more tools than a role that they replace: ${formatList(names, 10)}. Read them, and pass --trust once.`,
  );
  return restricted;
}

/**
 * An untrusted role may not choose a model, since that model's cost might not be counted. If it replaces another role, it
 * gets no more tools than that role has. A role that needs no restriction is returned as the same object.
 */
function restrictRole(role: Role, replaceable: Role[]): Role {
  const replaced = replaceable.find(({ name }) => name === role.name);
  const allowed = replaced?.tools;
  const isAllowed = (tool: string): boolean => !allowed || allowed.some((pattern) => matchesWildcard(tool, pattern));
  const tools = role.tools?.filter(isAllowed) ?? allowed;
  const isReadOnly = role.isReadOnly || replaced?.isReadOnly;
  const isUnchanged =
    !role.model && tools?.length === role.tools?.length && Boolean(isReadOnly) === Boolean(role.isReadOnly);
  return isUnchanged ? role : { ...role, model: undefined, tools, isReadOnly };
}
