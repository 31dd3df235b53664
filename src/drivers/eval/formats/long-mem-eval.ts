// Makes a task of a LongMemEval question. Its past conversations go into memory, and the benchmark's own judge grades
// the answer.
import * as z from 'zod';
import { formatEntry } from '../../../memory/entry.ts';
import { DEFAULT_TASK_TIMEOUT_MS, type EvalTask } from '../task.ts';

/** The answer, the marks on the turns that contain it and the sessions' ids are left out, since they give it away. */
export const memoryQuestion = z.object({
  question_id: z.string().min(1),
  question: z.string().trim().min(1),
  question_date: z.string(),
  haystack_dates: z.array(z.string()),
  haystack_sessions: z.array(z.array(z.object({ role: z.string(), content: z.string() }))),
});

/** Converts a date such as "2023/05/20 (Sat) 02:21" to ISO 8601. */
const toIsoTime = (date: string): string => `${date.replace(/ \(\w+\) /, 'T').replaceAll('/', '-')}:00Z`;

export function createMemoryTask(given: z.infer<typeof memoryQuestion>): EvalTask {
  const { question_id, question, question_date: today, haystack_dates: dates, haystack_sessions: sessions } = given;
  return {
    name: question_id,
    group: question_id,
    isHeldOut: true,
    instruction: `Your earlier conversations with me are in your memory: use memory_search. Answer briefly from them, and say so if they do not tell. Take today to be ${today}.\n\n${question}`,
    timeoutMs: DEFAULT_TASK_TIMEOUT_MS,
    fillWorkspace() {},

    async seedMemory(memory) {
      await memory.withLock(async () => {
        for (const [index, turns] of sessions.entries()) {
          const date = dates[index] ?? today;
          const fields = { title: `Conversation of ${date}`, updated: toIsoTime(date) };
          const body = turns.map(({ role, content }) => `${role}: ${content}`).join('\n\n');
          memory.write(`project/conversations/${index + 1}.md`, await formatEntry({ fields, body }));
        }
      });
    },

    prediction: { format: (hypothesis) => ({ question_id, hypothesis }) },
  };
}
