// Stands in for an LLM, so that the examples run with no key. It calls the first tool once, then quotes back the last
// thing that it was shown, markers and all: the worst that a real model could do.
import { simulateReadableStream } from 'ai';

const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };

function parts({ prompt, tools }) {
  const { role, content } = prompt.at(-1);
  const finish = (unified) => ({ type: 'finish', finishReason: { unified }, usage });
  if (tools?.length && role === 'user') {
    return [{ type: 'tool-call', toolCallId: '1', toolName: tools[0].name, input: '{}' }, finish('tool-calls')];
  }
  const reply = `I was shown: ${content.map((part) => part.text ?? part.output.value).join('')}`;
  const deltas = reply.match(/.{1,24}/gs).map((delta) => ({ type: 'text-delta', id: '1', delta }));
  return [{ type: 'text-start', id: '1' }, ...deltas, { type: 'text-end', id: '1' }, finish('stop')];
}

export const scriptedModel = {
  specificationVersion: 'v3',
  provider: 'example',
  modelId: 'scripted',
  supportedUrls: {},
  doStream: async (options) => ({
    stream: simulateReadableStream({ chunks: parts(options), initialDelayInMs: 20, chunkDelayInMs: 2 }),
  }),
};
