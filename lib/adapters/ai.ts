import type { LanguageModelMiddleware } from 'ai';
import { createLeakScanner, type LeakOptions, type LeakScanner } from '../fence/leaks.js';
import type { Separators } from '../fence/separators.js';
import type { Guard, InspectOptions } from '../guard/guard.js';
import type { Policy } from '../guard/policy.js';
import { mapStrings } from '../json-strings.js';
import { screenText, screenValue } from './tool-text.js';

type Hook<Name extends keyof LanguageModelMiddleware> = Extract<
  LanguageModelMiddleware[Name],
  (options: never) => unknown
>;
type Params = Awaited<ReturnType<Hook<'transformParams'>>>;
type PromptMessage = Params['prompt'][number];
type Output = Extract<Extract<PromptMessage, { role: 'tool' }>['content'][number], { type: 'tool-result' }>['output'];
type StreamPart = Awaited<ReturnType<Hook<'wrapStream'>>>['stream'] extends ReadableStream<infer Part> ? Part : never;

export interface MiddlewareOptions extends LeakOptions {
  policy?: Policy;
  /** The pair from `guard.inspect`, so that one pair serves, and is filtered from, the whole run. */
  separators?: Separators;
}

/** For `wrapLanguageModel`: screens and fences tool results on the way in, and keeps the markers out of all output. */
export function createMiddleware(
  guard: Guard,
  { policy, separators, ...leakOptions }: MiddlewareOptions = {},
): LanguageModelMiddleware {
  const pairs = new WeakMap<Params, Separators>();
  const scannerFor = (params: Params) => (): LeakScanner =>
    createLeakScanner(pairs.get(params) as Separators, leakOptions);
  return {
    specificationVersion: 'v3',

    async transformParams({ params }) {
      const pair = separators ?? guard.fence.separators();
      const fenced = {
        ...params,
        prompt: await fencePrompt(guard, params.prompt, pair, { policy, signal: params.abortSignal }),
      };
      pairs.set(fenced, pair);
      return fenced;
    },

    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      const scanner = scannerFor(params);
      const content = result.content.map((part) => {
        if (part.type === 'tool-call') return { ...part, input: filterJson(part.input, scanner) };
        return part.type === 'text' || part.type === 'reasoning'
          ? { ...part, text: filterWhole(part.text, scanner) }
          : part;
      });
      return { ...result, content };
    },

    async wrapStream({ doStream, params }) {
      const result = await doStream();
      return { ...result, stream: result.stream.pipeThrough(filterParts(scannerFor(params))) };
    },
  };
}

async function fencePrompt(
  guard: Guard,
  prompt: Params['prompt'],
  separators: Separators,
  options: InspectOptions,
): Promise<Params['prompt']> {
  let notice: string | undefined;
  const fence = async (value: unknown): Promise<string> => {
    const text =
      typeof value === 'string'
        ? await screenText(guard, value, options)
        : JSON.stringify(await screenValue(guard, value ?? null, options));
    const fenced = guard.fence.assemble({ documents: [text], separators });
    notice = fenced.notice;
    return fenced.context;
  };
  const fenceOutput = async (output: Output): Promise<Output> => {
    if (output.type === 'execution-denied') return output;
    if (output.type !== 'content')
      return {
        ...output,
        type: output.type.startsWith('error') ? 'error-text' : 'text',
        value: await fence(output.value),
      };
    return {
      ...output,
      value: await Promise.all(
        output.value.map(async (part) => (part.type === 'text' ? { ...part, text: await fence(part.text) } : part)),
      ),
    };
  };
  const messages = await Promise.all(
    prompt.map(async (message): Promise<PromptMessage> => {
      if (message.role !== 'tool') return message;
      const parts = message.content.map(async (part) =>
        part.type === 'tool-result' ? { ...part, output: await fenceOutput(part.output) } : part,
      );
      return { ...message, content: await Promise.all(parts) };
    }),
  );
  // After the caller's own system messages, which so stay in a provider's prompt cache.
  const system = messages.slice(
    0,
    messages.findIndex(({ role }) => role !== 'system'),
  );
  if (!notice || system.some(({ content }) => (content as string).includes(notice as string))) return messages;
  return messages.toSpliced(system.length, 0, { role: 'system', content: notice });
}

function filterWhole(text: string, create: () => LeakScanner): string {
  const scanner = create();
  return scanner.push(text) + scanner.end();
}

/** String by string, since JSON's escapes would hide a marker that is broken over lines. */
function filterJson(json: string, create: () => LeakScanner): string {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return filterWhole(json, create);
  }
  const filtered = JSON.stringify(mapStrings(value, (text) => filterWhole(text, create)));
  return filtered === JSON.stringify(value) ? json : filtered;
}

/** Text, reasoning and tool arguments stream side by side, so each block has a scanner of its own. */
function filterParts(create: () => LeakScanner): TransformStream<StreamPart, StreamPart> {
  type Delta = Extract<StreamPart, { delta: string }>;
  const open = new Map<string, { scanner: LeakScanner; type: Delta['type']; id: string }>();
  const end = (keys: string[], controller: TransformStreamDefaultController<StreamPart>): void => {
    for (const key of keys) {
      const block = open.get(key);
      const delta = block?.scanner.end();
      if (block && delta) controller.enqueue({ type: block.type, id: block.id, delta });
      open.delete(key);
    }
  };
  return new TransformStream({
    transform(part, controller) {
      if ('delta' in part) {
        const key = `${part.type} ${part.id}`;
        const block = open.get(key) ?? { scanner: create(), type: part.type, id: part.id };
        open.set(key, block);
        return controller.enqueue({ ...part, delta: block.scanner.push(part.delta) });
      }
      if (part.type.endsWith('-end') && 'id' in part)
        end([`${part.type.replace('-end', '-delta')} ${part.id}`], controller);
      if (part.type === 'finish') end([...open.keys()], controller);
      // The provider's raw chunks cannot be filtered.
      if (part.type !== 'raw')
        controller.enqueue(part.type === 'tool-call' ? { ...part, input: filterJson(part.input, create) } : part);
    },
    flush: (controller) => end([...open.keys()], controller),
  });
}
