import type { Tokenizer as Core, Encoding } from 'tokenizers';
import { messageOf, RagwardError } from '../errors.js';
import type { Checkpoint } from './checkpoint.js';
import { readTokenizerFile, type TokenizerFile } from './tokenizer-file.js';

/** Token ids with the UTF-16 range that each came from. */
export interface Tokens {
  ids: number[];
  starts: number[];
  ends: number[];
}

/** Hugging Face's tokenizer, altered so that no text can yield a control token. Those come only from `controls`. */
export class Tokenizer {
  /** By their text. */
  readonly controls = new Map<string, number>();
  readonly controlIds: ReadonlySet<number>;
  readonly unknownId: number | undefined;
  readonly #core: Core;
  /** Added tokens that stay are renumbered when the others go. */
  readonly #trueIds = new Map<number, number>();

  constructor(readonly file: TokenizerFile) {
    const kept = file.added_tokens.filter(({ content, special }) => !special && /^[\s▁]+$/.test(content));
    for (const token of file.added_tokens) if (!kept.includes(token)) this.controls.set(token.content, token.id);
    this.controlIds = new Set(this.controls.values());
    const model = withoutControls(file.model, this.controls);
    const { Tokenizer: Loader } = require('tokenizers') as typeof import('tokenizers');
    this.#core = Loader.fromString(
      JSON.stringify({ ...file, model, added_tokens: kept, truncation: null, padding: null }),
    );
    for (const { content, id } of kept) this.#trueIds.set(this.#core.tokenToId(content) as number, id);
    this.unknownId =
      model.unk_id ?? (model.unk_token ? (this.#core.tokenToId(model.unk_token) ?? undefined) : undefined);
  }

  static async load(checkpoint: Checkpoint): Promise<Tokenizer> {
    const file = await readTokenizerFile(checkpoint);
    try {
      return new Tokenizer(file);
    } catch (cause) {
      const problem = `The tokenizer.json of ${checkpoint.name} is damaged: ${messageOf(cause)}. Fetch it again.`;
      throw new RagwardError('MODEL', problem, { cause });
    }
  }

  /** Runs off the event loop, but the results are read on it: keep each call under some tens of thousands of tokens. */
  async encode(texts: string[]): Promise<Tokens[]> {
    if (texts.length === 0) return [];
    const encodings = await this.#core.encodeBatch(texts, { addSpecialTokens: false });
    return encodings.map((encoding, i) => this.#toTokens(encoding, texts[i]));
  }

  /** The control tokens that the model expects before and after a text. */
  async frame(): Promise<{ before: number[]; after: number[] }> {
    const encoding = await this.#core.encode('a', null, { addSpecialTokens: true });
    const [ids, added] = [encoding.getIds(), encoding.getSpecialTokensMask()];
    return { before: ids.slice(0, added.indexOf(0)), after: ids.slice(added.lastIndexOf(0) + 1) };
  }

  /** Control tokens are left out. */
  decode(ids: number[]): Promise<string> {
    const coreIds = new Map([...this.#trueIds].map(([core, id]) => [id, core]));
    return this.#core.decode(
      ids.filter((id) => !this.controlIds.has(id)).map((id) => coreIds.get(id) ?? id),
      false,
    );
  }

  #toTokens(encoding: Encoding, text: string): Tokens {
    const ids = encoding.getIds().map((id) => this.#trueIds.get(id) ?? id);
    const offsets = encoding.getOffsets();
    const units = /[\ud800-\udbff]/.test(text) ? unitOffsets(text) : undefined;
    const side = (index: number): number[] => offsets.map((pair) => units?.[pair[index]] ?? pair[index]);
    return { ids, starts: side(0), ends: side(1) };
  }
}

/** The tokenizer counts code points. */
function unitOffsets(text: string): number[] {
  const offsets = [0];
  for (const character of text) offsets.push(offsets[offsets.length - 1] + character.length);
  return offsets;
}

/** Closes the ways in which the model itself, with no added tokens, could still spell a control token. */
function withoutControls(model: TokenizerFile['model'], controls: Map<string, number>): TokenizerFile['model'] {
  // Pre-tokenizers split at or replace spaces, so an entry that holds one never matches.
  const hide = (piece: string): string => (controls.has(piece) ? ` ${piece} ` : piece);
  if (Array.isArray(model.vocab)) return { ...model, vocab: model.vocab.map(([piece, score]) => [hide(piece), score]) };
  const vocab = { ...model.vocab };
  for (const piece of controls.keys()) {
    if (!Object.hasOwn(vocab, piece)) continue;
    vocab[hide(piece)] = vocab[piece];
    delete vocab[piece];
  }
  const merges = model.merges?.filter((merge) => {
    const [left, right] = typeof merge === 'string' ? merge.split(' ') : merge;
    return !controls.has(left + right) && !controls.has(left) && !controls.has(right);
  });
  return { ...model, vocab, merges, unk_token: model.unk_token && hide(model.unk_token) };
}
