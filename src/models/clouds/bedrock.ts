// Amazon Bedrock, with a Bedrock API key or with AWS's usual chain of credentials.
import { AwsV4Signer } from 'aws4fetch';
import { UsageError } from '../../util/errors.ts';
import type { HttpClient } from '../http.ts';
import type { Env } from '../providers.ts';
import { type ConnectToCloud, credentialLoader, requireRegionName } from './cloud.ts';

export const connect: ConnectToCloud = async (endpoint, env, send) => {
  const region = await findRegion(env);
  if (!region) throw new UsageError(`${endpoint.id} needs a region. Set AWS_REGION, such as us-east-1.`);
  const baseUrl = endpoint.baseUrl ?? `https://bedrock-runtime.${requireRegionName(region)}.amazonaws.com`;
  // The adapter sends a Bedrock API key itself, as a bearer token.
  return { baseUrl, send: endpoint.key ? send : await signingClient(region, env, send) };
};

async function findRegion(env: Env): Promise<string | undefined> {
  const fromVariables = env.AWS_REGION || env.AWS_DEFAULT_REGION;
  if (fromVariables) return fromVariables;
  const { parseKnownFiles } = await import('@smithy/core/config');
  return (await parseKnownFiles({}))[env.AWS_PROFILE || 'default']?.region;
}

/** Returns a client that signs each request with Signature Version 4. */
async function signingClient(region: string, env: Env, send: HttpClient): Promise<HttpClient> {
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const loadCredentials = credentialLoader(
    defaultProvider({ profile: env.AWS_PROFILE || undefined, clientConfig: { region } }),
    'No AWS credentials work. Set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, or run "aws sso login".',
  );
  await loadCredentials();
  return async (url, request) => {
    const { accessKeyId, secretAccessKey, sessionToken } = await loadCredentials();
    const { method, body } = request;
    const signer = new AwsV4Signer({
      url: url.href,
      method,
      body,
      service: 'bedrock',
      region,
      accessKeyId,
      secretAccessKey,
      sessionToken,
    });
    const { headers } = await signer.sign();
    return send(url, { ...request, headers: { ...request.headers, ...Object.fromEntries(headers) } });
  };
}
