// The connection to each cloud. Each is imported on first use, since the credential libraries are large.
import type { CloudName } from '../providers.ts';
import type { ConnectToCloud } from './cloud.ts';

export const CLOUDS: Record<CloudName, () => Promise<{ connect: ConnectToCloud }>> = {
  bedrock: () => import('./bedrock.ts'),
  vertex: () => import('./vertex.ts'),
  azure: () => import('./azure.ts'),
};
