// The conversation on the screen, built from the run's events and the model's streamed text.

import type { Component } from '@earendil-works/pi-tui';
import { previewEdit } from '../conversation/edits.ts';
import { type RunEvent, userTextOf } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import { callsOf, textOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import type { RunListener } from '../runtime/contracts.ts';
import { parseCallInput } from '../views/calls.ts';
import { isStep } from '../views/step.ts';
import { createLiveTimeline } from '../views/timeline.ts';
import { type DisplayedCall, markdownBlock, textBlock, toolCallBlock, userMessageBlock } from './blocks.ts';
import { dim, red, yellow } from './style.ts';

/** Once there are twice this many blocks, the older half is dropped from the screen. */
const KEPT_BLOCKS = 500;
/** The tool calls of an older reply may have run already, so its files are not read for a diff. */
const MAX_LIVE_AGE_MS = 100;
/** Events whose timeline lines would repeat what the screen already shows. */
const REDUNDANT_EVENTS = /^(?:run\.(?:started|resumed)|tool\.|plan\/updated|permissions\/decided|skills\/loaded)/;

export interface Transcript extends Component {
  add(block: Component): void;
  onEvent: RunListener;
  stream(text: string): void;
  /** Shows what the running calls have printed so far. */
  showLiveOutput(outputs: Outputs): void;
  toggleExpanded(): void;
  clear(): void;
  /** Whether it has been cleared, folded or unfolded since this was last asked. */
  takeIsRewritten(): boolean;
}

export function createTranscript(): Transcript {
  const view = { isExpanded: false };
  const calls = new Map<string, { call: DisplayedCall; block: Component }>();
  const shownNotices = new Set<string>();
  const formatEvent = createLiveTimeline();
  let blocks: Component[] = [];
  let isRewritten = false;
  let streaming: { source: { text: string }; block: Component } | undefined;

  function add(block: Component): void {
    blocks.push(block);
    if (blocks.length > 2 * KEPT_BLOCKS)
      blocks = [textBlock('Earlier steps are in "longrein show".'), ...blocks.slice(-KEPT_BLOCKS)];
  }
  function dropStream(): void {
    blocks = blocks.filter((each) => each !== streaming?.block);
    streaming = undefined;
  }

  function addReply(
    event: RunEvent & { type: 'model.replied' },
    { calls: lastCall, folder }: Readonly<RunState>,
  ): void {
    const isLive = Date.now() - event.at < MAX_LIVE_AGE_MS;
    add(markdownBlock({ text: textOf(event.parts) }));
    const toolCalls = callsOf(event.parts);
    const firstCall = lastCall - toolCalls.length + 1;
    for (const [index, { name, arguments: json }] of toolCalls.entries()) {
      const input = parseCallInput(json);
      const displayed = { name, input, edit: previewEdit(name, input, isLive ? folder : undefined) };
      const entry = { call: displayed, block: toolCallBlock(displayed, view) };
      calls.set(`c${firstCall + index}`, entry);
      add(entry.block);
    }
  }

  const onEvent: RunListener = (event, state, features) => {
    const line = formatEvent(event, state, features)?.replace(/^ {6}/gm, '');
    const userText = userTextOf(event);
    if (state.terms) {
      // A child run shows only its timeline lines.
      if (line) add(textBlock(line));
      return;
    }
    if (isStep(event) || event.type === 'model.failed') dropStream();
    if (userText) add(userMessageBlock(userText));
    else if (isStep(event)) addReply(event, state);
    else if (event.type === 'program.answered') add(markdownBlock(event));
    else if (event.type === 'tool.finished') {
      const entry = calls.get(event.ref);
      calls.delete(event.ref);
      if (entry) {
        entry.call.result = event;
        entry.block.invalidate();
      }
    } else if (event.type === 'run.ended') {
      streaming = undefined;
      if (event.cause === 'approval') return;
      for (const { call, block } of calls.values()) {
        call.result = { status: 'interrupted', text: 'Not finished.' };
        block.invalidate();
      }
      if (event.outcome !== 'done') add(textBlock(event.reason, event.outcome === 'failed' ? red : yellow));
    } else if (line && !REDUNDANT_EVENTS.test(event.type) && !shownNotices.has(line)) {
      // Every turn starts with the same notices, so each is shown once.
      if (event.type === 'notice' && !event.text.startsWith('Attached ')) shownNotices.add(line);
      add(textBlock(`· ${line}`, event.type === 'model.failed' ? yellow : dim));
    }
  };

  function invalidate(): void {
    for (const block of blocks) block.invalidate();
  }

  return {
    add,
    onEvent,
    invalidate,
    render(width) {
      const lines = blocks.flatMap((block) => block.render(width));
      // Consecutive blank lines collapse into one.
      return lines.filter((line, index) => line || lines[index - 1]);
    },
    clear() {
      blocks = [];
      calls.clear();
      isRewritten = true;
    },
    takeIsRewritten() {
      const was = isRewritten;
      isRewritten = false;
      return was;
    },
    showLiveOutput(outputs) {
      for (const [ref, { call, block }] of calls) {
        call.liveOutput = outputs.excerpt(ref, { from: Math.max(0, outputs.size(ref) - 4000) });
        if (call.liveOutput) block.invalidate();
      }
    },
    toggleExpanded() {
      view.isExpanded = !view.isExpanded;
      isRewritten = true;
      invalidate();
    },
    stream(text) {
      if (!streaming) {
        const source = { text: '' };
        streaming = { source, block: markdownBlock(source) };
        add(streaming.block);
      }
      streaming.source.text += text;
      streaming.block.invalidate();
    },
  };
}
