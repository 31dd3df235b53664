// The conversation on the screen, made from the run's events and the words as they come.

import type { Component } from '@earendil-works/pi-tui';
import { editIn } from '../conversation/edits.ts';
import { type RunEvent, usersWordsIn } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import { callsOf, textOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import type { RunListener } from '../runtime/contracts.ts';
import { inputOf } from '../views/calls.ts';
import { isStep } from '../views/step.ts';
import { liveTimeline } from '../views/timeline.ts';
import { type Call, call, markdown, usersWords, words } from './blocks.ts';
import { dim, red, yellow } from './style.ts';

/** Past twice this, the older half is let go. The journal has it all. */
const MOST_BLOCKS = 500;
/** Of a reply that is older, the calls have run. */
const LIVE_MS = 100;
/** These say nothing that the screen does not. */
const QUIET = /^(?:run\.(?:started|resumed)|tool\.|plan\/updated|permissions\/decided|skills\/loaded)/;

export interface Transcript extends Component {
  add(block: Component): void;
  hear: RunListener;
  stream(text: string): void;
  /** Show what the running calls have printed so far. */
  peek(outputs: Outputs): void;
  toggleFolds(): void;
  clear(): void;
}

export function createTranscript(): Transcript {
  const view = { isUnfolded: false };
  const calls = new Map<string, { call: Call; block: Component }>();
  const noticed = new Set<string>();
  const lineFor = liveTimeline();
  let blocks: Component[] = [];
  let streaming: { source: { text: string }; block: Component } | undefined;

  function add(block: Component): void {
    if (blocks.push(block) > 2 * MOST_BLOCKS)
      blocks = [words('Earlier steps are in "longrein show".'), ...blocks.slice(-MOST_BLOCKS)];
  }
  function dropStream(): void {
    blocks = blocks.filter((each) => each !== streaming?.block);
    streaming = undefined;
  }

  function addReply(
    event: RunEvent & { type: 'model.replied' },
    { calls: lastCall, folder }: Readonly<RunState>,
  ): void {
    const isLive = Date.now() - event.at < LIVE_MS;
    add(markdown({ text: textOf(event.parts) }));
    for (const [index, { name, arguments: written }] of callsOf(event.parts).entries()) {
      const it = { name, input: inputOf(written), edit: editIn(name, inputOf(written), isLive ? folder : undefined) };
      const entry = { call: it, block: call(it, view) };
      calls.set(`c${lastCall - callsOf(event.parts).length + index + 1}`, entry);
      add(entry.block);
    }
  }

  const hear: RunListener = (event, state, features) => {
    const line = lineFor(event, state, features)?.replace(/^ {6}/gm, '');
    const said = usersWordsIn(event);
    if (state.terms) return void (line && add(words(line)));
    if (isStep(event) || event.type === 'model.failed') dropStream();
    if (said) add(usersWords(said));
    else if (isStep(event)) addReply(event, state);
    else if (event.type === 'program.answered') add(markdown(event));
    else if (event.type === 'tool.finished') {
      const entry = calls.get(event.ref);
      calls.delete(event.ref);
      Object.assign(entry?.call ?? {}, { result: event });
      entry?.block.invalidate();
    } else if (event.type === 'run.ended') {
      streaming = undefined;
      for (const { call, block } of event.cause === 'approval' ? [] : calls.values()) {
        call.result = { status: 'interrupted', text: 'Not finished.' };
        block.invalidate();
      }
      if (event.outcome !== 'done' && event.cause !== 'approval')
        add(words(event.reason, event.outcome === 'failed' ? red : yellow));
    } else if (line && !QUIET.test(event.type) && !noticed.has(line)) {
      // Every turn opens with the same notices.
      if (event.type === 'notice') noticed.add(line);
      add(words(`· ${line}`, event.type === 'model.failed' ? yellow : dim));
    }
  };

  const invalidate = (): void => blocks.forEach((block) => void block.invalidate());
  return {
    add,
    hear,
    invalidate,
    render: (width) =>
      blocks.flatMap((block) => block.render(width)).filter((line, index, all) => line || all[index - 1]),
    clear() {
      blocks = [];
      calls.clear();
    },
    peek(outputs) {
      for (const [ref, { call, block }] of calls) {
        call.sofar = outputs.excerpt(ref, { from: Math.max(0, outputs.size(ref) - 4000) });
        if (call.sofar) block.invalidate();
      }
    },
    toggleFolds() {
      view.isUnfolded = !view.isUnfolded;
      invalidate();
    },
    stream(text) {
      if (!streaming) {
        const source = { text: '' };
        streaming = { source, block: markdown(source) };
        add(streaming.block);
      }
      streaming.source.text += text;
      streaming.block.invalidate();
    },
  };
}
