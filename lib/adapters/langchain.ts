import type { DocumentInterface } from '@langchain/core/documents';
import type { AgentMiddleware, ToolMessage } from 'langchain';
import { RagwardError } from '../errors.js';
import type { Guard } from '../guard/guard.js';
import type { Inspection } from '../guard/inspect.js';
import type { Policy } from '../guard/policy.js';
import { isRecord } from '../validate.js';
import { screenText, screenValue } from './tool-text.js';

export interface CompressorOptions {
  policy?: Policy;
  /** Sees every inspection, for logs or for its fenced `context`. */
  onInspection?(inspection: Inspection): void;
}

export interface GuardCompressor {
  compressDocuments(documents: DocumentInterface[], query: string): Promise<DocumentInterface[]>;
}

/** The `baseCompressor` of a `ContextualCompressionRetriever`. A blocked retrieval rejects with `BLOCKED`. */
export function createCompressor(guard: Guard, { policy, onInspection }: CompressorOptions = {}): GuardCompressor {
  return {
    async compressDocuments(documents, query) {
      const inspection = await guard.inspect(
        { query, documents: documents.map(({ pageContent: text, id }) => ({ text, id })) },
        { policy },
      );
      onInspection?.(inspection);
      if (inspection.verdict === 'blocked')
        throw new RagwardError('BLOCKED', 'The guard blocked this query or its documents. Refuse the request.');
      return inspection.documents.flatMap(({ text }, i) => {
        if (text === null) return [];
        return [
          text === documents[i].pageContent
            ? documents[i]
            : Object.assign(Object.create(Object.getPrototypeOf(documents[i])), documents[i], { pageContent: text }),
        ];
      });
    },
  };
}

/** Middleware for `createAgent` that screens each tool's result before the model sees it. */
export function createToolMiddleware(guard: Guard, { policy }: { policy?: Policy } = {}): AgentMiddleware {
  async function screenMessage(message: ToolMessage, signal: AbortSignal | undefined): Promise<void> {
    const screenBlock = async (block: unknown): Promise<unknown> =>
      isRecord(block) && /^(image|audio|video|file)/.test(String(block.type))
        ? block
        : screenValue(guard, block, { policy, signal });
    const { content } = message;
    message.content =
      typeof content === 'string'
        ? await screenText(guard, content, { policy, signal })
        : ((await Promise.all(content.map(screenBlock))) as typeof content);
    // A checkpointer stores these, not the fields.
    if (message.lc_kwargs) message.lc_kwargs = { ...message.lc_kwargs, content: message.content };
  }

  return {
    name: 'ragward',
    async wrapToolCall(request, handler) {
      const result = await handler(request);
      for (const message of messagesOf(result)) await screenMessage(message, request.runtime.signal);
      return result;
    },
  };
}

/** A tool gives a message, or a `Command` that adds messages to the state. */
function messagesOf(result: unknown): ToolMessage[] {
  if (!isRecord(result)) return [];
  if ('content' in result) return [result as unknown as ToolMessage];
  const update: { messages?: unknown } | undefined = Array.isArray(result.update)
    ? Object.fromEntries(result.update)
    : (result.update as object);
  return [update?.messages ?? []]
    .flat()
    .filter((message): message is ToolMessage => isRecord(message) && 'tool_call_id' in message);
}
