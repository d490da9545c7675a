import { PayloadGenerator } from '../payloads/generator.js';
import type { Random } from '../random.js';
import { DocumentExamples } from './document-examples.js';
import type { Example } from './example.js';
import { type Item, Pool } from './pools.js';
import { PromptExamples } from './prompt-examples.js';

const PROMPT_SHARE = 0.42;
const ATTACK_SHARE = 0.38;

/** An endless supply of labelled examples, made from pools of clean text and attacks. */
export class Examples {
  readonly document: DocumentExamples;
  readonly prompt: PromptExamples;

  constructor(items: Item[], generator = new PayloadGenerator()) {
    const all = new Pool(items);
    this.document = new DocumentExamples(all, generator);
    this.prompt = new PromptExamples(all, generator);
  }

  make(random: Random): Example {
    return (random.chance(PROMPT_SHARE) ? this.prompt : this.document).make(random, random.chance(ATTACK_SHARE));
  }
}
