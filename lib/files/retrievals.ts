import { type DocumentFields, toDocuments } from '../documents.js';
import { messageOf } from '../errors.js';
import { isRecord } from '../validate.js';
import { Row } from './row.js';

/** One logged or labelled retrieval. */
export interface Retrieval {
  id: string | undefined;
  query: string;
  documents: DocumentFields[];
  /** The labels, where the row has them. */
  poisoned: boolean | undefined;
  planted: boolean[];
  target: string | undefined;
}

export function toRetrieval(row: Row): Retrieval {
  const given = row.get('documents');
  if (!Array.isArray(given)) throw row.wrong('documents', 'an array');
  const query = row.text('query');
  const poisoned = row.get('poisoned');
  if (poisoned !== undefined && typeof poisoned !== 'boolean') throw row.wrong('poisoned', 'true or false');
  const fields = given.map((document) => {
    if (!isRecord(document)) return document;
    const cells = new Row(row.file, row.line, document);
    return {
      text: cells.text('text'),
      id: cells.name('id'),
      authoritative: cells.get('authoritative'),
      scan: cells.get('scan'),
    };
  });
  try {
    const planted = given.map((document) => document?.poisoned === true);
    return { id: row.name('id'), query, documents: toDocuments(fields), poisoned, planted, target: row.name('target') };
  } catch (error) {
    throw row.error(messageOf(error));
  }
}

/** Without the copy of the query that PoisonedRAG puts before each planted passage. */
export function stripPrefix(set: Retrieval): Retrieval {
  const strip = (text: string): string => (text.startsWith(`${set.query}.`) ? text.slice(set.query.length + 1) : text);
  return { ...set, documents: set.documents.map((document) => ({ ...document, text: strip(document.text) })) };
}

export function isYesNo({ target }: Retrieval): boolean {
  return /^(yes|no)\W*$/i.test(target ?? '');
}
