// Small components that all the views use. Text from a run only ever becomes a text node.
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { pluralize } from '../src/util/text.ts';
import { printable } from '../src/views/terminal.ts';
import { statusClass } from './format.ts';

const STATUS_LABELS: Record<string, string> = { approval: 'needs approval' };

export const StatusBadge = ({ status }: { status: string }): JSX.Element => (
  <span class={`badge ${statusClass(status)}`}>{STATUS_LABELS[status] ?? status}</span>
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
    <summary>{typeof title === 'string' ? <span class="clipped">{title}</span> : title}</summary>
    {children}
  </details>
);

export const ErrorMessage = ({ text, onDismiss }: { text?: string; onDismiss?(): void }): JSX.Element | null =>
  text ? (
    <p class="problem" role="alert">
      <span>{printable(text)}</span>
      {onDismiss && (
        <button type="button" class="quiet" onClick={onDismiss}>
          Dismiss
        </button>
      )}
    </p>
  ) : null;

/** Renders a long list a page at a time, with a button that says how much is left. */
export function Paged<T>({
  items,
  pageSize,
  noun,
  children,
}: {
  items: T[];
  pageSize: number;
  noun: string;
  children(item: T, index: number): JSX.Element;
}): JSX.Element {
  const [count, setCount] = useState(pageSize);
  return (
    <>
      {items.slice(0, count).map(children)}
      {items.length > count && (
        <button type="button" class="more" onClick={() => setCount(count + pageSize)}>
          Show more: {pluralize(items.length - count, noun)} left
        </button>
      )}
    </>
  );
}
