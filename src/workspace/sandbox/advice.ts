// What the user can do about a sandbox that does not start.

/** What bubblewrap says when it is refused a user namespace, or the rights within one. */
const NO_USER_NAMESPACE = /RTM_NEW(?:ADDR|LINK)|setting up [ug]id map|new namespace|user namespace/i;

const PROFILE = 'bwrap-userns-restrict';

const ALLOW_BUBBLEWRAP = `The system forbids the user namespaces that bubblewrap needs. In a container, its engine must allow them. On Ubuntu 24.04, install AppArmor's profile for bubblewrap:
  sudo apt update && sudo apt install apparmor-profiles
  sudo install -m 0644 /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/${PROFILE}`;

/** Lines to put after a message about the problem, with the break before them. Empty where the problem says it all. */
export const adviceOn = (problem: string): string => (NO_USER_NAMESPACE.test(problem) ? `\n${ALLOW_BUBBLEWRAP}` : '');
