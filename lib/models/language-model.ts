import { ChatTemplate } from './chat-template.js';
import { Checkpoint } from './checkpoint.js';
import { Decoder } from './decoder.js';
import { decoderWeightCount, describeDecoder } from './decoder-spec.js';
import { freeBytes, mayUseGpu, type PlacementOptions } from './native-model.js';
import { Tokenizer } from './tokenizer.js';

/** An instruction-tuned causal model with all that it needs to read text. */
export interface LanguageModel {
  checkpoint: Checkpoint;
  tokenizer: Tokenizer;
  template: ChatTemplate;
  decoder: Decoder;
}

/** All that can be checked is checked before the weights are fetched. */
export async function loadLanguageModel(
  model: string,
  gradients: boolean,
  options: PlacementOptions,
  signal?: AbortSignal,
): Promise<LanguageModel> {
  const checkpoint = await Checkpoint.open(model, signal);
  checkFits(checkpoint, gradients, options);
  const tokenizer = await Tokenizer.load(checkpoint);
  const template = await ChatTemplate.load(checkpoint, tokenizer);
  return { checkpoint, tokenizer, template, decoder: await Decoder.load(checkpoint, gradients, options) };
}

/** The native core checks exactly, once it knows the device; this spares a hopeless download. */
function checkFits({ config }: Checkpoint, gradients: boolean, options: PlacementOptions): void {
  const leastBytes =
    decoderWeightCount(describeDecoder(config)) * (options.precision === 'int8' ? 1 : 2) * (gradients ? 2 : 1);
  if (mayUseGpu(options) || leastBytes <= freeBytes()) return;
  const gigabytes = (bytes: number): string => `${(bytes / 1e9).toFixed(1)} GB`;
  config.refuse(
    `it needs at least ${gigabytes(leastBytes)} of memory and ${gigabytes(freeBytes())} is free. Choose a smaller model`,
  );
}
