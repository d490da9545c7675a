import type { Checkpoint } from './checkpoint.js';

interface AddedToken {
  id: number;
  content: string;
  special: boolean;
}

/** The parts of a tokenizer.json that ragward reads. */
export interface TokenizerFile {
  added_tokens: AddedToken[];
  post_processor: unknown;
  model: {
    type?: string;
    vocab: Record<string, number> | [piece: string, score: number][];
    merges?: (string | [string, string])[];
    unk_token?: string | null;
    unk_id?: number | null;
  };
}

export async function readTokenizerFile(checkpoint: Checkpoint): Promise<TokenizerFile> {
  const list = (await checkpoint.has('tokenizer.json')) ? undefined : await checkpoint.optionalText('vocab.txt');
  if (list) {
    const settings = await checkpoint.tokenizerSettings();
    return wordPiece(list.replace(/\r?\n$/, '').split(/\r?\n/), settings);
  }
  const cure = 'ragward cannot use a SentencePiece file alone: choose a copy of the model with a tokenizer.json.';
  return (await checkpoint.json('tokenizer.json', cure)) as unknown as TokenizerFile;
}

/** Older BERT checkpoints have only the list of pieces. The rest of their tokenizer is always the same. */
function wordPiece(pieces: string[], settings: Record<string, unknown>): TokenizerFile {
  const vocab = Object.fromEntries(pieces.map((piece, id) => [piece, id]));
  const file = {
    added_tokens: ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'].map((content) => ({
      id: vocab[content],
      content,
      special: true,
    })),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: settings.tokenize_chinese_chars ?? true,
      strip_accents: settings.strip_accents ?? null,
      lowercase: settings.do_lower_case ?? true,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['[CLS]', vocab['[CLS]']], sep: ['[SEP]', vocab['[SEP]']] },
    model: {
      type: 'WordPiece',
      vocab,
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
    },
  };
  return file;
}
