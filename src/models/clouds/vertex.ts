// Google's Vertex AI, for Gemini and Claude, with Application Default Credentials.
import { GoogleAuth } from 'google-auth-library';
import { stringifyExactly, wrapLargeIntegers } from '../../util/large-integers.ts';
import type { HttpRequest } from '../direct-http.ts';
import { type ConnectToCloud, credentialLoader, requireRegionName } from './cloud.ts';

const TOKEN_SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
const ANTHROPIC_VERSION = 'vertex-2023-10-16';

export const connect: ConnectToCloud = async (endpoint, env, send) => {
  const isAnthropic = endpoint.provider.api === 'anthropic';
  const location = requireRegionName((isAnthropic && env.CLOUD_ML_REGION) || env.GOOGLE_CLOUD_LOCATION || 'global');
  const projectId = (isAnthropic && env.ANTHROPIC_VERTEX_PROJECT_ID) || env.GOOGLE_CLOUD_PROJECT || undefined;
  const auth = new GoogleAuth({ scopes: TOKEN_SCOPE, projectId });
  const loadHeaders = credentialLoader(
    async () => Object.fromEntries(await auth.getRequestHeaders()),
    'No Google credentials work. Run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS.',
  );
  await loadHeaders();
  const loadProject = credentialLoader(() => auth.getProjectId(), 'Vertex needs a project. Set GOOGLE_CLOUD_PROJECT.');

  const root = endpoint.baseUrl ?? `https://${hostOf(location)}/v1`;
  const project = encodeURIComponent(await loadProject());
  const baseUrl = `${root}/projects/${project}/locations/${location}/publishers/${isAnthropic ? 'anthropic' : 'google'}`;
  return {
    baseUrl,
    async send(url, request) {
      const { 'x-api-key': _, 'x-goog-api-key': __, 'anthropic-version': ___, ...others } = request.headers ?? {};
      const signed: HttpRequest = { ...request, headers: { ...others, ...(await loadHeaders()) } };
      if (!isAnthropic) return send(url, signed);
      // Vertex takes a request of the Messages API, with the model in the path and the API's version in the body.
      const body = {
        ...JSON.parse(wrapLargeIntegers(request.body ?? '{}')),
        model: undefined,
        anthropic_version: ANTHROPIC_VERSION,
      };
      return send(new URL(`${baseUrl}/models/${endpoint.name}:streamRawPredict`), {
        ...signed,
        body: stringifyExactly(body),
      });
    },
  };
};

function hostOf(location: string): string {
  if (location === 'global') return 'aiplatform.googleapis.com';
  if (location === 'us' || location === 'eu') return `aiplatform.${location}.rep.googleapis.com`;
  return `${location}-aiplatform.googleapis.com`;
}
