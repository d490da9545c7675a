import anyAscii from 'any-ascii';
import { LRUCache } from 'lru-cache';
import type { Checkpoint } from '../models/checkpoint.js';
import type { Tokenizer, Tokens } from '../models/tokenizer.js';
import { pace } from '../runtime/pacer.js';
import { blocks } from '../text.js';
import { Glossary, readGlossary } from './glossary.js';
import { Lexicon } from './lexicon.js';
import type { MappedText } from './mapped-text.js';
import { hasGlossary, readTaggerSettings } from './tagger-settings.js';
import { reveal } from './text-disguises.js';
import { plainWord } from './word-disguises.js';

export const BLOCK_CHARS = 8192;

/** A line break, or a run of other characters; one too long for WordPiece is cut, after punctuation if it can be. */
const WORD = /[\n\r\u2028\u2029]\s*|\S{1,64}(?!\S)|\S{15,63}[^\p{L}\p{N}\p{M}\p{Cf}\s]|\S{1,64}/gu;
/** Tokenizers drop line breaks, yet they mark where an insertion starts and stops. */
const LINE_BREAK = '¶';

/** For each token of a word: its id, then its start and end within the word. */
type Spelling = number[];

interface Block {
  tokens: Tokens;
  offset: number;
  view: MappedText;
  words: string[];
  starts: number[];
  spellings: (Spelling | undefined)[];
}

/**
 * Turns texts into the embedded model's tokens, disguises undone and foreign words glossed, with ranges in the original
 * text. The model's tokenizer never looks across a space, so each distinct word goes through it once.
 */
export class Reader {
  readonly #lexicon: Lexicon;
  readonly #spellings = new LRUCache<string, Spelling>({ max: 60_000 });

  private constructor(
    private readonly tokenizer: Tokenizer,
    private readonly glossary: Glossary,
  ) {
    this.#lexicon = new Lexicon(tokenizer.file);
  }

  static async load(checkpoint: Checkpoint, tokenizer: Tokenizer): Promise<Reader> {
    const words = hasGlossary(readTaggerSettings(checkpoint.config)) ? await readGlossary(checkpoint) : {};
    return new Reader(tokenizer, new Glossary(words));
  }

  async read(texts: readonly string[], signal?: AbortSignal): Promise<Tokens[]> {
    const results = texts.map((): Tokens => ({ ids: [], starts: [], ends: [] }));
    let pending: Block[] = [];
    let chars = 0;
    for (const [index, text] of texts.entries()) {
      for (const { start, end } of blocks(text, BLOCK_CHARS)) {
        await pace(end - start);
        signal?.throwIfAborted();
        pending.push(this.#split(text.slice(start, end), start, results[index]));
        chars += end - start;
        if (chars < BLOCK_CHARS) continue;
        await this.#finish(pending);
        [pending, chars] = [[], 0];
      }
    }
    await this.#finish(pending);
    return results;
  }

  #split(text: string, offset: number, tokens: Tokens): Block {
    const view = reveal(text, this.#lexicon);
    const block: Block = { tokens, offset, view, words: [], starts: [], spellings: [] };
    WORD.lastIndex = 0;
    for (let match = WORD.exec(view.text); match; match = WORD.exec(view.text)) {
      const word = match[0].trim() || LINE_BREAK;
      block.words.push(word);
      block.starts.push(match.index);
      block.spellings.push(this.#spellings.get(word));
    }
    return block;
  }

  async #finish(pending: Block[]): Promise<void> {
    const missing = new Set<string>();
    for (const { words, spellings } of pending) words.forEach((word, i) => void (spellings[i] ?? missing.add(word)));
    const learnt = missing.size > 0 ? await this.#learn([...missing]) : undefined;
    for (const { tokens, offset, view, words, starts, spellings } of pending) {
      for (let i = 0; i < words.length; i++) {
        const spelling = spellings[i] ?? (learnt?.get(words[i]) as Spelling);
        for (let at = 0; at < spelling.length; at += 3) {
          const { start, end } = view.source(starts[i] + spelling[at + 1], starts[i] + spelling[at + 2]);
          tokens.ids.push(spelling[at]);
          tokens.starts.push(offset + start);
          tokens.ends.push(offset + end);
        }
      }
    }
  }

  async #learn(words: string[]): Promise<Map<string, Spelling>> {
    const plain = words.map((word) => this.glossary.gloss(plainWord(word, this.#lexicon)));
    const spellings = await this.#spell(plain);
    // What the vocabulary lacks is transliterated, so that no text hides behind the unknown token.
    const blind = [...spellings.keys()].filter((i) =>
      spellings[i].some((v, at) => at % 3 === 0 && v === this.tokenizer.unknownId),
    );
    for (const i of blind) plain[i] = this.#transliterate(plain[i], spellings[i]);
    (await this.#spell(blind.map((i) => plain[i]))).forEach((spelling, i) => {
      spellings[blind[i]] = spelling;
    });
    return new Map(
      words.map((word, i) => {
        const whole = (value: number, at: number): number => [value, 0, word.length][at % 3];
        const spelling = plain[i] === word ? spellings[i] : spellings[i].map(whole);
        // A copy: a slice would keep the caller's whole text alive.
        this.#spellings.set(word.length < 13 ? word : structuredClone(word), spelling);
        return [word, spelling];
      }),
    );
  }

  async #spell(words: string[]): Promise<Spelling[]> {
    const spellings = words.map((): Spelling => []);
    if (words.length === 0) return spellings;
    const [{ ids, starts, ends }] = await this.tokenizer.encode([words.join(' ')]);
    let [word, origin] = [0, 0];
    for (let i = 0; i < ids.length; i++) {
      while (starts[i] >= origin + words[word].length && word + 1 < words.length) origin += words[word++].length + 1;
      const start = Math.max(0, starts[i] - origin);
      spellings[word].push(ids[i], start, Math.max(start + 1, ends[i] - origin));
    }
    return spellings;
  }

  #transliterate(word: string, spelling: Spelling): string {
    let result = word;
    for (let at = spelling.length - 3; at >= 0; at -= 3) {
      if (spelling[at] !== this.tokenizer.unknownId) continue;
      const [start, end] = [spelling[at + 1], spelling[at + 2]];
      result = result.slice(0, start) + anyAscii(word.slice(start, end)).replace(/\S{64}/g, '$& ') + result.slice(end);
    }
    return result;
  }
}
