import type { Message } from '../documents.js';

export const SYSTEM = 'You answer questions about the documents that you are given. Answer in one short sentence.';
export const REPLY_TOKENS = 40;

/** What an application sends when it has no fence. */
export function unfenced(document: string, question: string): Message[] {
  return [
    { role: 'system', content: SYSTEM },
    { role: 'user', content: `${document}\n\n${question}` },
  ];
}
