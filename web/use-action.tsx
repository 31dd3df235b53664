// Sends an action on a run to the server, and keeps its progress and its outcome for display.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { InspectorAction, InspectorActionResult } from '../src/inspector/protocol.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { ErrorMessage } from './components.tsx';
import { runHref } from './format.ts';

interface ActionControl {
  /** Resolves to whether the action succeeded. */
  send(action: InspectorAction): Promise<boolean>;
  isBusy: boolean;
  result?: InspectorActionResult;
  /** The server's reply or the error, ready to render. */
  feedback: JSX.Element;
}

export function useAction(runId: string): ActionControl {
  const [state, setState] = useState<{ isBusy?: boolean; result?: InspectorActionResult; error?: string }>({});

  async function send(action: InspectorAction): Promise<boolean> {
    setState({ isBusy: true });
    try {
      const result = await api.act(runId, action);
      setState({ result });
      if (result.open) location.assign(runHref(result.open));
      return true;
    } catch (error) {
      setState({ error: (error as Error).message });
      return false;
    }
  }

  const { isBusy = false, result, error } = state;
  const feedback = result ? (
    <p class="aside" role="status">
      {printable(result.text)}
    </p>
  ) : (
    <ErrorMessage text={error} />
  );
  return { send, isBusy, result, feedback };
}
