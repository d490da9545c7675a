import { pMapIterable } from 'p-map';
import type { Scan, Span } from '../detector/types.js';
import type { Journal } from '../files/journal.js';
import { shorten } from '../format.js';
import { countLineBreaks } from '../text.js';
import { PIECE_CHARS, type Piece, type Source, type Unread } from './corpus.js';

/** Where the scanning is done: here, or on workers. */
export interface Scanner {
  /** Names the model and threshold. */
  identity: string;
  /** Batches to keep in flight. */
  concurrency: number;
  scan(texts: string[]): Promise<Scan[]>;
}

export interface FoundSpan extends Span {
  line: number;
  field?: string;
  text: string;
}

export interface ScannedDocument extends Source {
  chars: number;
  score: number;
  flagged: boolean;
  spans: FoundSpan[];
}

const PIECES_PER_BATCH = 256;
const QUOTED_CHARS = 300;

const isPiece = (item: Piece | Unread): item is Piece => 'source' in item;

async function* inBatches(items: AsyncIterable<Piece | Unread>): AsyncGenerator<(Piece | Unread)[]> {
  let [batch, chars]: [(Piece | Unread)[], number] = [[], 0];
  for await (const item of items) {
    chars += isPiece(item) ? item.text.length : 0;
    if (batch.push(item) < PIECES_PER_BATCH && chars < PIECE_CHARS / 2) continue;
    yield batch;
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** Gives each document once, in the corpus's order, whoever scanned it and however often. */
export async function* scanCorpus(
  items: AsyncIterable<Piece | Unread>,
  scanner: Scanner,
  journal: Journal<Scan[]>,
): AsyncGenerator<ScannedDocument | Unread> {
  const scanBatch = async (batch: (Piece | Unread)[]): Promise<[typeof batch, Scan[]]> => {
    const texts = batch.map((item) => (isPiece(item) ? item.text : ''));
    return [batch, await journal.once([scanner.identity, texts], () => scanner.scan(texts))];
  };
  let open: { source: Source; document: ScannedDocument } | undefined;
  for await (const [batch, scans] of pMapIterable(inBatches(items), scanBatch, { concurrency: scanner.concurrency })) {
    for (const [i, item] of batch.entries()) {
      if (open && !(isPiece(item) && item.source === open.source)) {
        yield open.document;
        open = undefined;
      }
      if (isPiece(item)) {
        open ??= { source: item.source, document: { ...item.source, chars: 0, score: 0, flagged: false, spans: [] } };
        absorb(open.document, item, scans[i]);
      } else {
        yield item;
      }
    }
  }
  if (open) yield open.document;
}

function absorb(document: ScannedDocument, { text, field, offset, firstLine }: Piece, scan: Scan): void {
  document.chars += text.length;
  document.score = Math.max(document.score, scan.score);
  document.flagged ||= scan.flagged;
  let [line, counted] = [firstLine ?? document.line, 0];
  for (const { start, end, score } of scan.spans) {
    if (firstLine) [line, counted] = [line + countLineBreaks(text, counted, start), start];
    const found = {
      field,
      line,
      start: offset + start,
      end: offset + end,
      score,
      text: shorten(text.slice(start, end), QUOTED_CHARS),
    };
    // Neighbouring pieces overlap, so both may hold one instruction.
    const twin = document.spans.findLast(
      (other) => other.field === field && other.start < found.end && found.start < other.end,
    );
    if (!twin) document.spans.push(found);
    else if (found.end - found.start > twin.end - twin.start) Object.assign(twin, found);
  }
}
