// Sends a model's requests, and learns from each rejection what the provider accepts.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Failure, ModelRequest } from '../core/model.ts';
import type { AdapterOptions, ProviderAdapter, RequestParameters } from './adapter.ts';
import { loadAdapter } from './adapters/index.ts';
import { overflowByNumbers, shortenedPrompt } from './overflow.ts';
import { type Adjustments, alternateRoles, NO_ADJUSTMENTS, omitSignatures, repairRequest } from './request-repair.ts';
import { type SendOptions, type SentRequest, sendRequest } from './send-request.ts';

type SenderOptions = Pick<RequestParameters, 'effort' | 'maxOutputTokens'> & { stallMs: number };

interface RequestSender {
  send(request: ModelRequest): Promise<SentRequest>;
  adjustments(): Adjustments;
  /** How requests now differ from the first, each in words that follow "requests went". */
  describeChanges(): string[];
}

/** A rejection of what the request holds, and not of the key, the path or the model's name. */
const isContentRejected = ({ kind, message }: Failure): boolean =>
  kind === 'wrong-request' && !/^(?:HTTP (?:3\d\d|40[1345])|The server's answer is not)/.test(message);

export function createRequestSender(
  endpoint: AdapterOptions,
  { stallMs, effort, maxOutputTokens }: SenderOptions,
): RequestSender {
  let adjustments: Adjustments = { ...NO_ADJUSTMENTS, effort, maxOutputTokens };
  let largestAcceptedTokens = 0;
  let { api } = endpoint.provider;
  // The adapter loads in the background, when the run first waits for something else, such as its sandbox.
  let adapter: Promise<ProviderAdapter> = nextTurn().then(() => {
    new Headers(); // The AI SDK needs this class, and its first use loads all of Node's `fetch`.
    return loadAdapter(endpoint);
  });
  adapter.catch(() => {}); // The first request throws this error when it awaits the adapter.

  const sendOnce = async (request: ModelRequest, options: Partial<SendOptions> = {}): Promise<SentRequest> =>
    sendRequest(request, { adapter: await adapter, adjustments, headers: endpoint.headers, stallMs, ...options });

  /** Sends the request, and again for as long as a rejection names something that can be changed. */
  async function send(request: ModelRequest): Promise<SentRequest> {
    // Requests may overlap, so a rejection is read against what this one was sent with.
    const sentWith = adjustments;
    const sent = await sendOnce(request, { adjustments: sentWith });
    const { failure } = sent;
    if (!failure) {
      if (!sent.isUsageEstimated) largestAcceptedTokens = Math.max(largestAcceptedTokens, sent.usage.input);
      return sent;
    }
    if (failure.kind === 'broken-reply' && failure.flaw === 'cut-off') {
      // A limit that the provider named may have risen since, and asking is free.
      adjustments = { ...adjustments, wasCutOff: true, maxOutputTokens };
    }
    const repair = repairRequest(failure, request, sentWith);
    if (repair) {
      adjustments = { ...adjustments, ...repair };
      return send(request);
    }
    if (mayLackResponsesApi(failure)) return (await tryChatCompletions(request)) ?? sent;
    if (failure.kind === 'transient') return { ...sent, failure: overflowByNumbers(failure, request) ?? failure };
    return isContentRejected(failure) ? explainRejection(request, sent, failure) : sent;
  }

  /** Many a gateway behind `OPENAI_BASE_URL` speaks only Chat Completions. */
  const mayLackResponsesApi = ({ message }: Failure): boolean =>
    api === 'responses' && /^HTTP (?:404|405|501)/.test(message) && endpoint.baseUrl !== endpoint.provider.baseUrl;

  async function tryChatCompletions(request: ModelRequest): Promise<SentRequest | undefined> {
    const chat = await loadAdapter({ ...endpoint, provider: { ...endpoint.provider, api: 'chat' } });
    const sent = await sendOnce(request, { adapter: chat });
    if (sent.failure && mayLackResponsesApi(sent.failure)) return undefined;
    api = 'chat';
    adapter = Promise.resolve(chat);
    return sent.failure && isContentRejected(sent.failure) ? send(request) : sent;
  }

  /** For a rejection in unknown words: reads its numbers, and then tries what the provider does accept. */
  async function explainRejection(request: ModelRequest, sent: SentRequest, failure: Failure): Promise<SentRequest> {
    const overflow = overflowByNumbers(failure, request);
    if (overflow) {
      // A limit below a request that was accepted is that of a part, such as one message, and not the context window.
      const window = (overflow.window ?? 0) >= largestAcceptedTokens ? overflow.window : undefined;
      return { ...sent, failure: { ...overflow, window } };
    }

    const alternating = api === 'chat' ? alternateRoles(request, adjustments) : undefined;
    const shortened = shortenedPrompt(request);
    // The shortened request has no signatures, so they must be ruled out before its success is put down to its size.
    const unsigned = shortened && omitSignatures(request, adjustments);
    for (const change of [alternating, unsigned].filter((each) => each !== undefined)) {
      const retried = await sendOnce(request, { adjustments: { ...adjustments, ...change } });
      if (!retried.failure) adjustments = { ...adjustments, ...change };
      if (retried.failure?.kind !== 'wrong-request') return retried;
    }

    if (!shortened) return sent;
    const probe = await sendOnce(
      { ...request, ...shortened },
      { adjustments: { ...adjustments, ...unsigned }, isProbe: true },
    );
    const wasAccepted = !probe.failure || probe.charCount > 0 || probe.failure.kind === 'broken-reply';
    if (!wasAccepted && probe.failure?.kind === 'transient') return probe;
    return { ...sent, usage: probe.usage, failure: wasAccepted ? { ...failure, kind: 'overflow' } : failure };
  }

  function describeChanges(): string[] {
    const changes = [
      api !== endpoint.provider.api && 'to Chat Completions',
      adjustments.effort !== effort && `with the effort ${adjustments.effort}`,
      adjustments.maxOutputTokens !== maxOutputTokens && `with an output limit of ${adjustments.maxOutputTokens}`,
      adjustments.usesMaxCompletionTokens === true && 'with max_completion_tokens',
      adjustments.alternatesRoles && 'with alternating roles',
      adjustments.omittedImages.size > 0 && 'without images',
      ...adjustments.refused.map((parameter) => `without asking for ${parameter.replace('-', ' ')}`),
    ];
    return changes.filter((change) => change !== false);
  }

  return { send, adjustments: () => adjustments, describeChanges };
}
