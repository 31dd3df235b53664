// Sends actions to the server. What an action has achieved is read from the run afterwards, so only a refusal is kept here.
import { createContext } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { InspectorAction, InspectorActionResult } from '../src/inspector/protocol.ts';
import { api } from './api.ts';

/** Reads the run that is shown again, without waiting for the next poll. */
export const RefreshRun = createContext(async (): Promise<void> => {});

export interface ActionControl {
  /** Resolves to undefined if the action was refused. */
  send(run: string, action: InspectorAction): Promise<InspectorActionResult | undefined>;
  isBusy: boolean;
  error?: string;
  dismissError(): void;
}

export function useAction(): ActionControl {
  const [{ isBusy = false, error }, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  const refreshRun = useContext(RefreshRun);

  async function send(run: string, action: InspectorAction): Promise<InspectorActionResult | undefined> {
    setState({ isBusy: true });
    try {
      const result = await api.act(run, action);
      // Until then the page would offer buttons for what is over.
      await refreshRun();
      setState({});
      return result;
    } catch (refusal) {
      setState({ error: (refusal as Error).message });
      void refreshRun();
      return undefined;
    }
  }
  return { send, isBusy, error, dismissError: () => setState({}) };
}
