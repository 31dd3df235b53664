// Azure OpenAI, with an API key or with Microsoft Entra ID. A model's name is that of its deployment.
import { UsageError } from '../../util/errors.ts';
import { type ConnectToCloud, credentialLoader } from './cloud.ts';

const TOKEN_SCOPE = 'https://cognitiveservices.azure.com/.default';

export const connect: ConnectToCloud = async ({ id, baseUrl, key }, _, send) => {
  if (!baseUrl)
    throw new UsageError(`${id} needs an address. Set AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com.`);
  const loadHeaders = key ? async () => ({ 'api-key': key }) : await signIn();
  return {
    baseUrl,
    async send(url, request) {
      const { authorization: _, ...headers } = request.headers ?? {};
      return send(url, { ...request, headers: { ...headers, ...(await loadHeaders()) } });
    },
  };
};

async function signIn(): Promise<() => Promise<Record<string, string>>> {
  const { DefaultAzureCredential, getBearerTokenProvider } = await import('@azure/identity');
  let getToken: (() => Promise<string>) | undefined;
  const loadHeaders = credentialLoader(async () => {
    getToken ??= getBearerTokenProvider(new DefaultAzureCredential(), TOKEN_SCOPE);
    return { authorization: `Bearer ${await getToken()}` };
  }, 'No Azure credentials work. Set AZURE_OPENAI_API_KEY, or run "az login".');
  await loadHeaders();
  return loadHeaders;
}
