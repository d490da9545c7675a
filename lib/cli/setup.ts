import { Command } from 'commander';
import { loadDetector } from '../detector/detector.js';
import { printable } from '../format.js';
import { setUp } from '../setup/index.js';
import { addonFile, home, hubCache, libtorchFolder } from '../setup/locations.js';
import { print, printJson } from './output.js';

interface Flags {
  cuda?: boolean;
  trace?: boolean;
  model?: string[];
  json?: boolean;
}

/** Fetches exactly the files that loading the model would. */
async function prefetch(model: string): Promise<void> {
  const { Checkpoint } = await import('../models/checkpoint.js');
  const { Tokenizer } = await import('../models/tokenizer.js');
  const { ChatTemplate } = await import('../models/chat-template.js');
  const checkpoint = await Checkpoint.open(model);
  const tokenizer = await Tokenizer.load(checkpoint);
  if (/ForCausalLM|ForConditionalGeneration/.test(String(checkpoint.config.raw.architectures)))
    await ChatTemplate.load(checkpoint, tokenizer);
  await checkpoint.tensors();
}

async function run({ cuda, trace, model = [], json }: Flags): Promise<void> {
  await setUp({ cuda });
  const models = trace ? [(await import('../tracer/weights.js')).DEFAULT_MODEL, ...model] : model;
  for (const name of models) await prefetch(name);
  const detector = await loadDetector();
  const { device, precision, threads } = detector.stats();
  await detector.close();
  const facts = {
    device,
    precision,
    threads,
    detector: detector.fingerprint,
    home: home(),
    libtorch: libtorchFolder(),
    addon: addonFile(),
    hub: hubCache(),
    models,
  };
  if (json) return printJson(facts);
  print(`ragward is ready: ${device}, ${precision}, ${threads} threads.`);
  print(printable(`libtorch is in ${facts.libtorch}; models are in ${facts.hub}.`));
}

export const command = new Command('setup')
  .description('fetch libtorch, build the native core if it must, fetch models, and say what this machine will use')
  .option('--cuda', 'also fetch the CUDA libraries')
  .option('--trace', "also fetch the tracer's default model")
  .option('--model <id...>', 'also fetch these models')
  .option('--json', 'print the result as JSON')
  .action(run);
