import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildPrompt } from '../../src/core/request.ts';
import { applyEvent, emptyState, openCalls } from '../../src/core/state.ts';
import { runs } from '../support/fuzz.ts';

const text = fc.oneof(fc.string(), fc.constantFrom('', ' \n', '\ud83d', 'a\udc00b', '😀', '\0', '\\ud83d'));
const written = fc.oneof(
  fc.dictionary(text, text).map((value) => JSON.stringify(value)),
  text,
  fc.json(),
  fc.constantFrom('{"a":"\\ud83d"}', '{"a":"\\\\ud83d"}', "{a: 'b',}", '{"a":', '[]', 'null'),
);
const id = fc.oneof(fc.constantFrom('', 'call_0', 'call_r2', 'call_r3', 'functions.read:0', 'x'.repeat(70)), text);
const signed = fc.option(fc.constant({ provider: { signature: 'SIGNED' } }), { nil: undefined });
const part = fc.oneof(
  fc.record({ type: fc.constantFrom('text', 'reasoning'), text, signed }),
  fc.record({
    type: fc.constant('call'),
    id,
    name: fc.oneof(text, fc.constant('n'.repeat(90))),
    arguments: written,
    signed,
  }),
);
const said = fc.array(fc.record({ type: fc.constant('message'), from: fc.constantFrom('user', 'verify'), text }), {
  maxLength: 2,
});
/** One request and what comes of it. With no parts it failed. Messages arrive both before and after the results. */
const turn = fc.record({
  model: fc.constantFrom('ours', 'other'),
  parts: fc.option(fc.array(part, { maxLength: 5 })),
  early: said,
  late: said,
  result: text,
});

function promptsOf(task, turns) {
  const state = emptyState();
  const add = (event) =>
    applyEvent(state, JSON.parse(JSON.stringify({ ...event, seq: state.seq + 1, at: 0, elapsed: 0 })));
  const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  add({ type: 'run.started', run: 'r', task, system: 'Be good.', tools: [] });
  const prompts = [];
  for (const { model, parts, early, late, result } of turns) {
    prompts.push(buildPrompt(state, 'ours'));
    add({ type: 'model.asked', purpose: 'step', model, window: 1000 });
    if (parts) add({ type: 'model.replied', purpose: 'step', model, parts, usage });
    early.forEach(add);
    for (const { ref } of openCalls(state).reverse()) add({ type: 'tool.finished', ref, status: 'ok', text: result });
    late.forEach(add);
  }
  return [...prompts, buildPrompt(state, 'ours')];
}

const histories = fc.tuple(text, fc.array(turn, { maxLength: 8 }));
const holds = (check) =>
  fc.assert(
    fc.property(histories, ([task, turns]) => check(promptsOf(task, turns), turns)),
    runs(400),
  );

test('every request is one that the strictest provider takes', () => {
  holds((prompts) => {
    const ids = new Set();
    let open = [];
    for (const message of prompts.at(-1).messages) {
      if (message.role === 'tool') expect(message.id).toBe(open.shift());
      else expect(open).toEqual([]);
      if (message.role !== 'assistant') {
        expect(message.text.trim() !== '' && message.text.isWellFormed()).toBe(true);
        continue;
      }
      expect(message.parts.some(({ type, text }) => type === 'call' || (type === 'text' && text.trim()))).toBe(true);
      for (const each of message.parts) expect((each.text ?? each.id).isWellFormed()).toBe(true);
      const calls = message.parts.filter(({ type }) => type === 'call');
      for (const call of calls) {
        expect(call.id.trim() !== '' && !ids.has(call.id)).toBe(true);
        ids.add(call.id);
        expect(call.name).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
        expect(call.arguments.trim()[0]).toBe('{');
        JSON.parse(call.arguments, (key, value) => {
          expect(key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed())).toBe(true);
          return value;
        });
      }
      open = calls.map((call) => call.id);
    }
    expect(open).toEqual([]);
  });
});

test('every request begins with the whole of the one before', () => {
  holds((prompts) => {
    for (const [index, { messages }] of prompts.slice(1).entries()) {
      const before = prompts[index].messages;
      expect(JSON.stringify(messages.slice(0, before.length))).toBe(JSON.stringify(before));
    }
  });
});

test("another model's reply goes without its reasoning and signatures, and with ids that suit anyone", () => {
  holds((prompts, turns) => {
    const replies = prompts.at(-1).messages.filter(({ role }) => role === 'assistant');
    for (const [index, { model }] of turns.filter(({ parts }) => parts).entries()) {
      if (model === 'ours') continue;
      expect(JSON.stringify(replies[index])).not.toMatch(/SIGNED|"type":"reasoning"/);
      for (const { id } of replies[index].parts.filter(({ type }) => type === 'call'))
        expect(id).toMatch(/^[\w-]{1,40}$/);
    }
  });
});
