// A folder's roles for helpers count without trust, less what would loosen a limit or a guard.
import type { Role } from '../core/roles.ts';
import { fits } from '../core/rules.ts';

/**
 * It chooses no model, whose cost might not be counted. Where it takes the name of one of the `others`, it gets no more
 * tools than that has. A role that asks for none of this is returned as it is.
 */
export function withoutTrust(role: Role, others: Role[]): Role {
  const replaced = others.find(({ name }) => name === role.name);
  const allowed = replaced?.tools;
  const isAllowed = (tool: string): boolean => !allowed || allowed.some((pattern) => fits(tool, pattern));
  const tools = role.tools?.filter(isAllowed) ?? allowed;
  const isReadOnly = role.isReadOnly || replaced?.isReadOnly;
  const isSame = !role.model && tools?.length === role.tools?.length && !isReadOnly === !role.isReadOnly;
  return isSame ? role : { ...role, model: undefined, tools, isReadOnly };
}
