// Bedrock, Vertex and Azure, through the built CLI and each cloud's own credential library. Scripted servers take the
// place of the services, and every variable that would make a library look for a metadata server says not to.
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { anthropic, google, refuse, responses, stream } from '../support/endpoint.ts';
import { project } from '../support/project.ts';

const OFFLINE = {
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
};
const LOOK = { thought: 'Hmm.', call: ['read', { path: 'a.txt' }] };

/** Answers `/token` as an OAuth server does, and every other request with the next reply. */
async function service(replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    if (request.url === '/token') return refuse(200, { access_token: 'google-token', expires_in: 3600 })(response);
    requests.push({ url: request.url, headers: request.headers, raw, body: JSON.parse(raw) });
    replies[requests.length - 1](response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, requests };
}

const run = (work, model, env, ...flags) =>
  work.spawnCli(['run', 'Go.', '--model', model, ...flags], { env: { ...OFFLINE, ...env } }).ended;

describe('Bedrock', () => {
  const MODEL = 'bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0';

  /** One message of AWS's binary event stream. */
  function frame([type, payload]) {
    const uint32 = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
    const header = (name, value) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
    const headers = Buffer.concat([header(':message-type', 'event'), header(':event-type', type)]);
    const body = Buffer.from(JSON.stringify(payload));
    const lengths = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
    const message = Buffer.concat([lengths, uint32(crc32(lengths)), headers, body]);
    return Buffer.concat([message, uint32(crc32(message))]);
  }

  const usage = { inputTokens: 100, cacheReadInputTokens: 900, outputTokens: 50, totalTokens: 1050 };
  const converse = (stopReason, events) => (response) =>
    response.end(Buffer.concat([...events, ['messageStop', { stopReason }], ['metadata', { usage }]].map(frame)));
  const delta = (contentBlockIndex, value) => ['contentBlockDelta', { contentBlockIndex, delta: value }];
  const stop = (contentBlockIndex) => ['contentBlockStop', { contentBlockIndex }];
  const look = converse('tool_use', [
    delta(0, { reasoningContent: { text: 'Hmm.' } }),
    delta(0, { reasoningContent: { signature: 'SIGNED' } }),
    stop(0),
    ['contentBlockStart', { contentBlockIndex: 1, start: { toolUse: { toolUseId: 'use_1', name: 'read' } } }],
    delta(1, { toolUse: { input: '{"path":"a.txt"}' } }),
    stop(1),
  ]);
  const done = converse('end_turn', [delta(0, { text: 'Done.' }), stop(0)]);

  /** The Signature Version 4 that the request must have, computed as the service would. */
  function signatureOf({ url, headers, raw }, secret) {
    const [, scope, names] = /Credential=\w+\/([^,]+), SignedHeaders=([^,]+)/.exec(headers.authorization);
    const hash = (data) => createHash('sha256').update(data).digest('hex');
    const lines = names.split(';').map((name) => `${name}:${headers[name]}\n`);
    const canonical = ['POST', url.replaceAll('%', '%25'), '', lines.join(''), names, hash(raw)].join('\n');
    const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n');
    const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
    return [...scope.split('/'), toSign].reduce(hmac, `AWS4${secret}`).toString('hex');
  }

  test("signs with a profile's credentials and region, marks the cache, and sends reasoning back", async () => {
    const { origin, requests } = await service([look, done]);
    const work = project({
      'a.txt': 'alpha\n',
      '../.aws/config': '[profile night]\nregion = eu-west-1\n',
      '../.aws/credentials':
        '[night]\naws_access_key_id = DUMMYID\naws_secret_access_key = dummy\naws_session_token = session\n',
    });
    const env = { AWS_PROFILE: 'night', AWS_ENDPOINT_URL_BEDROCK_RUNTIME: origin };
    const { code, stderr } = await run(work, MODEL, env, '--effort', 'high');
    expect([code, stderr]).toEqual([0, expect.stringMatching(/90% from the cache[\s\S]*Cost +\$0\.00[1-9]/)]);

    const { url, headers, body } = requests[1];
    expect(url).toBe('/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream');
    expect(headers.authorization).toMatch(/Credential=DUMMYID\/\d{8}\/eu-west-1\/bedrock\/aws4_request/);
    expect(headers.authorization).toContain(`Signature=${signatureOf(requests[1], 'dummy')}`);
    expect(headers['x-amz-security-token']).toBe('session');
    expect(body.inferenceConfig.maxTokens).toBe(64_000);
    expect(body.additionalModelRequestFields.thinking).toEqual({ type: 'enabled', budget_tokens: 24_576 });
    expect(JSON.stringify(body.messages)).toMatch(/"signature":"SIGNED".*alpha.*cachePoint/);
  });

  test('takes an API key, and compacts when the input is too long', async () => {
    const tooLong = refuse(400, { message: 'Input is too long for requested model.' });
    const { origin, requests } = await service([look, tooLong, done, done]);
    const env = { AWS_BEARER_TOKEN_BEDROCK: 'dummy-bedrock-key', AWS_REGION: 'us-east-1', AWS_ENDPOINT_URL: origin };
    const { code, stdout } = await run(
      project({ 'a.txt': 'alpha\n' }),
      'bedrock/us.amazon.nova-pro-v1:0',
      env,
      '--json',
    );
    expect([code, stdout]).toEqual([0, expect.stringContaining('"kind":"overflow"')]);
    expect(requests[0].headers.authorization).toBe('Bearer dummy-bedrock-key');
  });
});

describe('Vertex', () => {
  async function runAtVertex(model, wire) {
    const { origin, requests } = await service([stream(wire(LOOK)), stream(wire({ text: 'Done.' }))]);
    const work = project({ 'a.txt': 'alpha\n', '../subject-token': 'subject' });
    const account = {
      type: 'external_account',
      audience: 'longrein-test',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      token_url: `${origin}/token`,
      credential_source: { file: work.path('../subject-token') },
    };
    work.write('../account.json', JSON.stringify(account));
    const { code } = await run(work, model, {
      GOOGLE_APPLICATION_CREDENTIALS: work.path('../account.json'),
      GOOGLE_CLOUD_PROJECT: 'shop',
      GOOGLE_CLOUD_LOCATION: 'europe-west4',
      GOOGLE_VERTEX_BASE_URL: origin,
    });
    expect(code).toBe(0);
    const { url, headers, body, raw } = requests[1];
    expect(headers.authorization).toBe('Bearer google-token');
    expect(Object.keys(headers).join()).not.toContain('api-key');
    expect(raw).toMatch(/SIGNED.*alpha/);
    return { url, body };
  }
  const publishers = '/v1/projects/shop/locations/europe-west4/publishers';

  test('serves Gemini, whose calls go back without ids', async () => {
    const { url, body } = await runAtVertex('vertex/gemini-3.5-flash', google);
    expect(url).toBe(`${publishers}/google/models/gemini-3.5-flash:streamGenerateContent?alt=sse`);
    expect(body.contents[1].parts.at(-1).functionCall).toEqual({ name: 'read', args: { path: 'a.txt' } });
  });

  test('serves Claude, with the model in the path', async () => {
    const { url, body } = await runAtVertex('vertex/claude-sonnet-4-5@20250929', anthropic);
    expect(url).toBe(`${publishers}/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict`);
    expect([body.model, body.anthropic_version, body.stream]).toEqual([undefined, 'vertex-2023-10-16', true]);
  });
});

describe('Azure', () => {
  test('takes a key, and a deployment with a name of its own keeps its effort and reasoning', async () => {
    const { origin, requests } = await service([stream(responses(LOOK)), stream(responses({ text: 'Done.' }))]);
    const env = { AZURE_OPENAI_ENDPOINT: `${origin}/`, AZURE_OPENAI_API_KEY: 'dummy-azure-key' };
    expect((await run(project({ 'a.txt': 'alpha\n' }), 'azure/night', env, '--effort', 'xhigh')).code).toBe(0);
    const { url, headers, body, raw } = requests[1];
    expect([url, headers['api-key'], headers.authorization]).toEqual([
      '/openai/v1/responses',
      'dummy-azure-key',
      undefined,
    ]);
    expect(body).toMatchObject({
      model: 'night',
      reasoning: { effort: 'xhigh' },
      include: ['reasoning.encrypted_content'],
    });
    expect(raw).toContain('"encrypted_content":"SIGNED"');
  });

  test('takes the token of "az login"', async () => {
    const { origin, requests } = await service([stream(responses({ text: 'Done.' }))]);
    const work = project();
    const token = JSON.stringify({ accessToken: 'entra-token', expires_on: Math.round(Date.now() / 1000) + 3600 });
    work.write('../bin/az', `#!/bin/sh\necho '${token}'\n`, { mode: 0o755 });
    const env = { AZURE_OPENAI_ENDPOINT: origin, PATH: `${work.path('../bin')}:${work.env.PATH}` };
    expect((await run(work, 'azure/gpt-5.5', env)).code).toBe(0);
    expect(requests[0].headers.authorization).toBe('Bearer entra-token');
  });
});

test.each([
  ['bedrock/x', {}, 'AWS_REGION'],
  ['bedrock/x', { AWS_REGION: 'evil.example/' }, 'not the name of a region'],
  ['bedrock/x', { AWS_REGION: 'us-east-1' }, 'aws sso login'],
  ['vertex/x', { GOOGLE_CLOUD_PROJECT: 'shop' }, 'gcloud auth application-default login'],
  ['azure/x', {}, 'AZURE_OPENAI_ENDPOINT'],
  ['azure/x', { AZURE_OPENAI_ENDPOINT: 'http://127.0.0.1:9' }, 'az login'],
])('%s with only %j does not start, and names the way out', async (model, env, advice) => {
  const { code, stderr } = await run(project(), model, env);
  expect([code, stderr]).toEqual([2, expect.stringContaining(advice)]);
});
