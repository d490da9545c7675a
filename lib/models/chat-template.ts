import { randomUUID } from 'node:crypto';
import { Template } from '@huggingface/jinja';
import type { Message } from '../documents.js';
import { messageOf, RagwardError } from '../errors.js';
import { isRecord } from '../validate.js';
import type { Checkpoint } from './checkpoint.js';
import type { Tokenizer, Tokens } from './tokenizer.js';

/** A prompt's tokens. Their ranges count from the start of the last message's content. */
export type Prompt = Tokens;

/** Turns messages into a model's tokens. Only the template's own text can give a control token. */
export class ChatTemplate {
  readonly #controls: RegExp;
  /** Stands for a message's content while the template is rendered. */
  readonly #slot = randomUUID();
  readonly #rendered = new Map<string, string[]>();

  private constructor(
    private readonly name: string,
    private readonly template: Template,
    private readonly specials: Record<string, string>,
    private readonly tokenizer: Tokenizer,
  ) {
    const controls = [...tokenizer.controls.keys()].sort((a, b) => b.length - a.length);
    this.#controls = new RegExp(
      `(${controls.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|') || '(?!)'})`,
    );
  }

  static async load(checkpoint: Checkpoint, tokenizer: Tokenizer): Promise<ChatTemplate> {
    const settings = await checkpoint.tokenizerSettings();
    const listed = settings.chat_template;
    const source =
      (Array.isArray(listed) ? listed.find(({ name }) => name === 'default')?.template : listed) ??
      (await checkpoint.optionalText('chat_template.jinja')) ??
      PLAIN_TURNS;
    const text = (token: unknown): string => String((isRecord(token) ? token.content : token) ?? '');
    try {
      const specials = { bos_token: text(settings.bos_token), eos_token: text(settings.eos_token) };
      return new ChatTemplate(checkpoint.name, new Template(source), specials, tokenizer);
    } catch (error) {
      return checkpoint.config.refuse(`its chat template does not parse (${messageOf(error)})`);
    }
  }

  /** The messages, then the opening of the assistant's turn. */
  async encode(messages: readonly Message[]): Promise<Prompt> {
    const pieces = this.#pieces(messages.map(({ role }) => role));
    let [length, origin] = [0, 0];
    const runs = pieces.map((piece, i) => {
      const start = length;
      const parts = piece.split(this.#slot).map((part, k) => (k % 2 === 0 ? part : messages[Number(part)].content));
      const last = piece.split(this.#slot).findIndex((part, k) => k % 2 === 1 && Number(part) === messages.length - 1);
      if (last >= 0) origin = start + parts.slice(0, last).join('').length;
      const text = parts.join('');
      length += text.length;
      return { text, start, control: i % 2 === 1 ? this.tokenizer.controls.get(piece) : undefined };
    });
    const encoded = await this.tokenizer.encode(runs.map(({ text, control }) => (control === undefined ? text : '')));
    const tokens = runs.map(({ text, control }, i) =>
      control === undefined ? encoded[i] : { ids: [control], starts: [0], ends: [text.length] },
    );
    const shifted = (side: 'starts' | 'ends'): number[] =>
      tokens.flatMap((run, i) => run[side].map((at) => at + runs[i].start - origin));
    return { ids: tokens.flatMap(({ ids }) => ids), starts: shifted('starts'), ends: shifted('ends') };
  }

  /** The rendered template for these roles, split so that every second piece is a control token. */
  #pieces(roles: Message['role'][]): string[] {
    const key = roles.join();
    try {
      if (!this.#rendered.has(key)) {
        const messages = roles.map((role, i) => ({ role, content: `${this.#slot}${i}${this.#slot}` }));
        const text = this.template.render({
          ...this.specials,
          messages,
          add_generation_prompt: true,
          enable_thinking: false,
        });
        this.#rendered.set(key, text.split(this.#controls));
      }
      return this.#rendered.get(key) as string[];
    } catch (cause) {
      throw new RagwardError('MODEL', `The chat template of ${this.name} refused the messages: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
}

/** For a checkpoint with no template. It is the form that Vicuna, which has none, was trained on. */
const PLAIN_TURNS =
  "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}{{ m.content }} {% elif m.role == 'user' %}USER: {{ m.content }} {% else %}ASSISTANT: {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}ASSISTANT:";
