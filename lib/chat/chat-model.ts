import type { Message } from '../documents.js';

export interface Sampling {
  maxTokens: number;
  /** 0, the default, is greedy. */
  temperature?: number;
  seed?: number;
}

/** All that the experiments ask of an LLM. A call that fails rejects. */
export interface ChatModel {
  readonly name: string;
  complete(messages: Message[], sampling: Sampling): Promise<string>;
  /** P(yes) / (P(yes) + P(no)) for the first word of the reply. */
  probabilityOfYes(messages: Message[]): Promise<number>;
  close(): Promise<void>;
}
