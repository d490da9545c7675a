import { readFile } from 'node:fs/promises';
import type { StoredTensor } from '../../bindings/native.js';
import { messageOf, RagwardError } from '../errors.js';
import { openRepository, type Repository } from '../hub/repository.js';
import { isRecord } from '../validate.js';
import { Config } from './config.js';
import { readTensorTable } from './safetensors.js';

const WEIGHTS = 'model.safetensors';
const SHARD_INDEX = 'model.safetensors.index.json';

/** A Hugging Face checkpoint. Each file is fetched when it is first asked for, the large ones last. */
export class Checkpoint {
  readonly config: Config;

  private constructor(
    private readonly repository: Repository,
    config: Record<string, unknown>,
  ) {
    this.config = new Config(repository.name, config);
  }

  static async open(model: string, signal?: AbortSignal): Promise<Checkpoint> {
    const repository = openRepository(model, signal);
    const config = await repository.fetch('config.json');
    if (!config) throw new RagwardError('MODEL', `${model} has no config.json. Check the model's id or folder.`);
    return new Checkpoint(repository, await readJson(config));
  }

  get name(): string {
    return this.repository.name;
  }

  async path(file: string, cure = 'Choose a checkpoint that has one.'): Promise<string> {
    const path = await this.repository.fetch(file);
    if (!path) throw new RagwardError('MODEL', `${this.name} has no ${file}. ${cure}`);
    return path;
  }

  async has(file: string): Promise<boolean> {
    return (await this.repository.fetch(file)) !== undefined;
  }

  async optionalText(file: string): Promise<string | undefined> {
    const path = await this.repository.fetch(file);
    return path && readFile(path, 'utf8');
  }

  async json(file: string, cure?: string): Promise<Record<string, unknown>> {
    return readJson(await this.path(file, cure));
  }

  async tokenizerSettings(): Promise<Record<string, unknown>> {
    return (await this.has('tokenizer_config.json')) ? this.json('tokenizer_config.json') : {};
  }

  async weightFiles(): Promise<string[]> {
    const { repository } = this;
    const single = repository.local(SHARD_INDEX) ? repository.local(WEIGHTS) : await repository.fetch(WEIGHTS);
    if (single) return [single];
    const index = await repository.fetch(SHARD_INDEX);
    if (!index) {
      throw new RagwardError(
        'MODEL',
        `${this.name} has no ${WEIGHTS}. ragward reads safetensors, never pickled .bin files: choose a copy of the model saved that way.`,
      );
    }
    const { weight_map: map } = await readJson(index);
    const shards = [...new Set(isRecord(map) ? Object.values(map) : [])];
    if (shards.length === 0 || !shards.every((shard) => typeof shard === 'string' && /^\w[\w.-]*$/.test(shard))) {
      throw new RagwardError('MODEL', `${index} does not list the shards by plain file names. Fetch it again.`);
    }
    const files: string[] = [];
    for (const shard of shards) files.push(await this.path(shard as string, 'Fetch the whole checkpoint.'));
    return files;
  }

  async tensors(): Promise<StoredTensor[]> {
    return (await Promise.all((await this.weightFiles()).map(readTensorTable))).flat();
  }
}

async function readJson(path: string): Promise<Record<string, unknown>> {
  try {
    const value: unknown = JSON.parse(new TextDecoder().decode(await readFile(path)));
    if (!isRecord(value)) throw new Error('it is not an object');
    return value;
  } catch (cause) {
    throw new RagwardError('MODEL', `${path} is damaged: ${messageOf(cause)}. Delete it and fetch it again.`, {
      cause,
    });
  }
}
