import type { Checkpoint } from '../models/checkpoint.js';

export const GLOSSARY_FILE = 'glossary.json';

/** For each English word, the foreign words that it stands for, with spaces between. */
export type GlossaryFile = Record<string, string>;

export async function readGlossary(checkpoint: Checkpoint): Promise<GlossaryFile> {
  const file = await checkpoint.json(GLOSSARY_FILE, 'Copy the whole folder that `ragward train` wrote.');
  if (!Object.values(file).every((words) => typeof words === 'string')) {
    checkpoint.config.refuse(`its ${GLOSSARY_FILE} is damaged`);
  }
  return file as GlossaryFile;
}

/**
 * Puts foreign words into English, one by one. An English vocabulary would spell them in meaningless pieces; this way,
 * what the model has learnt from English carries over, at no cost to its size.
 */
export class Glossary {
  readonly #english = new Map<string, string>();

  constructor(file: GlossaryFile) {
    for (const [english, words] of Object.entries(file)) {
      for (const word of words.split(' ')) this.#english.set(word, english);
    }
  }

  gloss(text: string): string {
    return text.replace(/\p{L}{2,}/gu, (word) => this.#english.get(word.toLowerCase()) ?? word);
  }
}
