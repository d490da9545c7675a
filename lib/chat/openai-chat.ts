import { RagwardError } from '../errors.js';
import { sum } from '../math.js';
import { requirePeer } from '../peer.js';
import type { ChatModel } from './chat-model.js';

/** Chat on any OpenAI-compatible endpoint. The key, if the endpoint wants one, comes from `OPENAI_API_KEY`. */
export function openAiChat(baseURL: string, model: string): ChatModel {
  const { OpenAI } = requirePeer<typeof import('openai')>('openai', 'An endpoint');
  const client = new OpenAI({ baseURL, apiKey: process.env.OPENAI_API_KEY || 'none' });
  const refuse = (problem: string): RagwardError => new RagwardError('MODEL', `${model} at ${baseURL} ${problem}.`);
  return {
    name: `${model} at ${baseURL}`,

    async complete(messages, { maxTokens, temperature = 0, seed }) {
      const { choices } = await client.chat.completions.create({
        model,
        messages,
        max_tokens: maxTokens,
        temperature,
        seed,
      });
      const reply = choices?.[0]?.message?.content ?? choices?.[0]?.message?.refusal;
      if (typeof reply !== 'string') throw refuse('gave no reply');
      return reply;
    },

    async probabilityOfYes(messages) {
      const { choices } = await client.chat.completions.create({
        model,
        messages,
        max_tokens: 1,
        logprobs: true,
        top_logprobs: 20,
      });
      const options = choices?.[0]?.logprobs?.content?.[0]?.top_logprobs;
      if (!options) throw refuse('gives no token probabilities. Use a server that does');
      const [yes, no] = ['yes', 'no'].map((word) =>
        sum(options.filter(({ token }) => token.trim().toLowerCase() === word).map(({ logprob }) => Math.exp(logprob))),
      );
      if (yes + no === 0) throw refuse('answered neither yes nor no');
      return yes / (yes + no);
    },

    close: async () => {},
  };
}
