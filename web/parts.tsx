// Small things that all the views use. Text from a run only ever becomes a text node.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { dollars } from '../src/util/text.ts';
import { printable } from '../src/views/terminal.ts';

const WORDS: Record<string, string> = { approval: 'needs approval' };

export const Badge = ({ standing }: { standing: string }): JSX.Element => (
  <span class={`badge is-${standing}`}>{WORDS[standing] ?? standing}</span>
);

export const Text = ({ children, prose }: { children: string; prose?: boolean }): JSX.Element => (
  <pre class={prose ? 'prose' : ''}>{printable(children)}</pre>
);

export const Fold = ({
  title,
  open,
  children,
}: {
  title: ComponentChildren;
  open?: boolean;
  children: ComponentChildren;
}): JSX.Element => (
  <details open={open}>
    <summary>{title}</summary>
    {children}
  </details>
);

export const Problem = ({ text }: { text?: string }): JSX.Element | null =>
  text ? (
    <p class="problem" role="alert">
      {printable(text)}
    </p>
  ) : null;

export const money = (cost: number | undefined): string => (cost === undefined ? '–' : dollars(cost));

export const short = (number: number): string =>
  new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format(number);

export function ago(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return 'just now';
  return minutes < 60
    ? `${minutes} min ago`
    : minutes < 2880
      ? `${Math.floor(minutes / 60)} h ago`
      : `${Math.floor(minutes / 1440)} days ago`;
}

export const linkTo = (id: string, step?: number): string => `#/${id}${step === undefined ? '' : `/${step}`}`;

/** Keys that work anywhere but in a field or a dialog. */
export function useKeys(keys: Record<string, () => void>): void {
  useLayoutEffect(() => {
    function press(event: KeyboardEvent): void {
      const isTyping = event.target instanceof Element && event.target.closest('input, textarea, dialog');
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]?.();
    }
    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  });
}
