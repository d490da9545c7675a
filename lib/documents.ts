import { invalid } from './errors.js';
import { checkString, isRecord } from './validate.js';

export interface DocumentFields {
  text: string;
  id?: string;
  /** The caller vouches for its facts. It is still scanned and fenced. */
  authoritative?: boolean;
  /** False for the caller's own runbooks and the like. It is still fenced. */
  scan?: boolean;
}

export type Doc = string | DocumentFields;

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

/** Checks a caller's documents and copies them, so that a change made during the call cannot slip past the scan. */
export function toDocuments(documents: unknown): DocumentFields[] {
  if (!Array.isArray(documents)) throw invalid('documents', 'an array', documents);
  return Array.from(documents, (document: unknown, index): DocumentFields => {
    if (typeof document === 'string') return { text: document };
    if (!isRecord(document)) throw invalid(`documents[${index}]`, 'a string or an object with a text', document);
    const { text, id, authoritative, scan } = document;
    checkString(`documents[${index}].text`, text);
    if (id !== undefined) checkString(`documents[${index}].id`, id);
    return {
      text,
      id,
      authoritative: toFlag(authoritative, index, 'authoritative'),
      scan: toFlag(scan, index, 'scan'),
    };
  });
}

function toFlag(value: unknown, index: number, key: string): boolean | undefined {
  if (value === undefined || typeof value === 'boolean') return value;
  throw invalid(`documents[${index}].${key}`, 'true or false', value);
}
