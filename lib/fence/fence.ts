import { hash, randomUUID } from 'node:crypto';
import { type Doc, type DocumentFields, type Message, toDocuments } from '../documents.js';
import { invalid, RagwardError } from '../errors.js';
import { checkChoice, checkObject, checkOptions, checkString } from '../validate.js';
import { defuse } from './defuse.js';
import {
  checkSecret,
  checkSeparators,
  freshSeparators,
  type Secret,
  type Separators,
  staticSeparators,
} from './separators.js';
import { documentsNotice, heading, inputNotice, NO_DOCUMENTS, topicNotice } from './wording.js';

export interface FenceOptions {
  /** `dynamic`, the default, derives a fresh pair each time. `static` draws from a fixed pool. */
  mode?: 'dynamic' | 'static';
  secret?: Secret;
  /** Your own source of pairs. */
  provider?(sessionId: string): Separators;
}

export interface AssembleInput {
  system?: string;
  /** The one task that the model may do. */
  topic?: string;
  /** Follows the documents. Without a `documents` key, it is the query that is fenced. */
  query?: string;
  documents?: readonly Doc[];
  /** Stands, untouched, between the system and user messages. */
  history?: readonly Message[];
  sessionId?: string;
  /** A pair to keep using, as over one agent run. */
  separators?: Separators;
}

export interface Assembled {
  messages: Message[];
  /** The system and user messages as one string. */
  prompt: string;
  /** The two fenced parts, for your own template. The notice belongs in the system message. */
  notice: string;
  context: string;
  separators: Separators;
}

export interface Fence {
  separators(sessionId?: string): Separators;
  assemble(input: AssembleInput): Assembled;
}

export function createFence(options: FenceOptions = {}): Fence {
  checkOptions('the fence options', options, ['mode', 'secret', 'provider']);
  const { mode = 'dynamic', secret, provider } = options;
  checkChoice('mode', mode, ['dynamic', 'static']);
  checkSecret(secret);
  if (provider !== undefined && typeof provider !== 'function') throw invalid('provider', 'a function', provider);
  const derives = mode === 'dynamic' && !provider;
  if (secret !== undefined && !derives) {
    throw new RagwardError(
      'INVALID_INPUT',
      'A secret keys the dynamic derivation. Leave it out with a provider or the static mode.',
    );
  }
  const ownSession = randomUUID();

  function separators(sessionId: string = ownSession): Separators {
    checkString('sessionId', sessionId);
    if (!provider) return derives ? freshSeparators(sessionId, secret) : staticSeparators();
    const pair = provider(sessionId);
    checkSeparators("the provider's result", pair);
    return pair;
  }

  return {
    separators,
    assemble(input) {
      checkAssembleInput(input);
      const pair = input.separators ?? separators(input.sessionId);
      return assemble(input, pair, derives && !input.separators);
    },
  };
}

export function checkAssembleInput(input: AssembleInput): void {
  checkObject('the input', input);
  const { system, topic, query, sessionId, history, separators } = input;
  if (system !== undefined) checkString('system', system);
  if (topic !== undefined) checkString('topic', topic);
  if (query !== undefined) checkString('query', query);
  if (sessionId !== undefined) checkString('sessionId', sessionId);
  if (history !== undefined && !Array.isArray(history)) throw invalid('history', 'an array of messages', history);
  if (separators !== undefined) checkSeparators('separators', separators);
}

/** The markers come last in the system message, so that all before them can stay in a provider's prompt cache. */
function assemble(
  { system, topic, query = '', documents, history = [] }: AssembleInput,
  pair: Separators,
  fresh: boolean,
): Assembled {
  const known = fresh ? undefined : pair;
  const safeQuery = defuse(query, known);
  const body = documents === undefined ? safeQuery : listDocuments(toDocuments(documents), pair, known);
  const context = `${pair.begin}\n${body}\n${pair.end}`;
  const notice = paragraphs(
    topic && topicNotice(topic),
    documents === undefined ? inputNotice(pair) : documentsNotice(pair),
  );
  const head = paragraphs(system, notice);
  const user = documents === undefined ? context : paragraphs(context, safeQuery);
  return {
    messages: [{ role: 'system', content: head }, ...history, { role: 'user', content: user }],
    prompt: paragraphs(head, user),
    notice,
    context,
    separators: pair,
  };
}

function paragraphs(first: string | undefined, second: string): string {
  return first && second ? `${first}\n\n${second}` : first || second;
}

function listDocuments(documents: DocumentFields[], pair: Separators, known: Separators | undefined): string {
  if (documents.length === 0) return NO_DOCUMENTS;
  const key = hash('sha256', pair.end).slice(0, 6);
  let body = '';
  for (let i = 0; i < documents.length; i++) {
    const { text, id } = documents[i];
    const quoted = id === undefined ? id : JSON.stringify(defuse(id, known)).replace(/[\u0085\u2028\u2029]/g, ' ');
    body += `${i === 0 ? '' : '\n\n'}${heading(i + 1, key, quoted)}\n${defuse(text, known)}`;
  }
  return body;
}
