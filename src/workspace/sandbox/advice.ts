// Tells the user how to fix a sandbox that does not start.

/** The errors that bubblewrap prints when it is denied a user namespace, or privileges inside one. */
const USER_NAMESPACE_ERROR = /RTM_NEW(?:ADDR|LINK)|setting up [ug]id map|new namespace|user namespace/i;

const APPARMOR_PROFILE = 'bwrap-userns-restrict';

const USER_NAMESPACE_ADVICE = `The system forbids the user namespaces that bubblewrap needs. In a container, its engine must allow them. On Ubuntu 24.04, install AppArmor's profile for bubblewrap:
  sudo apt update && sudo apt install apparmor-profiles
  sudo install -m 0644 /usr/share/apparmor/extra-profiles/${APPARMOR_PROFILE} /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/${APPARMOR_PROFILE}`;

/** Text to append to a message about `problem`. It starts with a line break, or is empty if there is no advice. */
export const sandboxAdvice = (problem: string): string =>
  USER_NAMESPACE_ERROR.test(problem) ? `\n${USER_NAMESPACE_ADVICE}` : '';
