// Small components that all the views use. Text from a run only ever becomes a text node.
import type { ComponentChildren, JSX } from 'preact';
import { printable } from '../src/views/terminal.ts';

const STATUS_LABELS: Record<string, string> = { approval: 'needs approval' };

export const StatusBadge = ({ status }: { status: string }): JSX.Element => (
  <span class={`badge is-${status}`}>{STATUS_LABELS[status] ?? status}</span>
);

export const Text = ({ children, prose }: { children: string; prose?: boolean }): JSX.Element => (
  <pre class={prose ? 'prose' : ''}>{printable(children)}</pre>
);

export const Collapsible = ({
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

export const ErrorMessage = ({ text }: { text?: string }): JSX.Element | null =>
  text ? (
    <p class="problem" role="alert">
      {printable(text)}
    </p>
  ) : null;
