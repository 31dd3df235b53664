// LongMemEval: a question's past conversations go into memory, and the answer out for the benchmark's own judge.
import * as z from 'zod';
import { textOf } from '../../../memory/entry.ts';
import { DEFAULT_TASK_MS, type Task } from '../task.ts';

/** The answer, and the marks on the turns that hold it, are never read. Nor are the sessions' ids, which give it away. */
export const memoryQuestion = z.object({
  question_id: z.string().min(1),
  question: z.string().trim().min(1),
  question_date: z.string(),
  haystack_dates: z.array(z.string()),
  haystack_sessions: z.array(z.array(z.object({ role: z.string(), content: z.string() }))),
});

/** As in "2023/05/20 (Sat) 02:21". */
const timeOf = (date: string): string => `${date.replace(/ \(\w+\) /, 'T').replaceAll('/', '-')}:00Z`;

export function memoryTask(given: z.infer<typeof memoryQuestion>): Task {
  const { question_id, question, question_date: today, haystack_dates: dates, haystack_sessions: sessions } = given;
  return {
    name: question_id,
    group: question_id,
    isHeldOut: true,
    instruction: `Your earlier conversations with me are in your memory: use memory_search. Answer briefly from them, and say so if they do not tell. Take today to be ${today}.\n\n${question}`,
    timeoutMs: DEFAULT_TASK_MS,
    fill() {},

    async remember(memory) {
      await memory.locked(async () => {
        for (const [index, turns] of sessions.entries()) {
          const date = dates[index] ?? today;
          const fields = { title: `Conversation of ${date}`, updated: timeOf(date) };
          const body = turns.map(({ role, content }) => `${role}: ${content}`).join('\n\n');
          memory.write(`project/conversations/${index + 1}.md`, await textOf({ fields, body }));
        }
      });
    },

    prediction: { of: (hypothesis) => ({ question_id, hypothesis }) },
  };
}
