import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Checkpoint } from '../../lib/models/checkpoint.js';
import { Decoder, nextToken } from '../../lib/models/decoder.js';
import { Encoder } from '../../lib/models/encoder.js';
import { loadLanguageModel } from '../../lib/models/language-model.js';
import { quantise, readTensors, readTensorTable, writeTensors } from '../../lib/models/safetensors.js';
import { folder, PARITY } from '../helpers.js';

const ids = [5, 6, 7, 8, 9];

function copyOf(name) {
  const path = folder();
  cpSync(join(PARITY, name), path, { recursive: true });
  return path;
}

async function use(path, isDecoder) {
  const checkpoint = await Checkpoint.open(path);
  const model = await (isDecoder ? Decoder.load(checkpoint, true) : Encoder.load(checkpoint));
  try {
    if (!isDecoder) return (await model.run([{ ids }]))[0];
    const segments = await model.forward([{ ids }], true);
    return (await model.gradientNorms(segments, [nextToken(segments[0], 3)]))[0];
  } finally {
    await model.close();
  }
}

/** Some damage is harmless. The rest must be an error that says so, never a crash or a NaN. */
async function expectSound(path, isDecoder) {
  const outcome = await use(path, isDecoder).then(
    (values) => values.every(Number.isFinite),
    (error) => error.code ?? error,
  );
  expect([true, 'MODEL', 'INVALID_INPUT']).toContain(outcome);
}

describe('a damaged safetensors file', () => {
  const path = copyOf('bert-token');
  const file = join(path, 'model.safetensors');
  const whole = readFileSync(file);
  const headerEnd = 8 + Number(whole.readBigUInt64LE());

  test('is refused when it is cut anywhere', () =>
    fc.assert(
      fc.asyncProperty(fc.nat(whole.length - 1), async (length) => {
        writeFileSync(file, whole.subarray(0, length));
        await expect(use(path)).rejects.toMatchObject({ code: 'MODEL' });
      }),
    ));

  test('is sound with any bytes changed', () => {
    const change = fc.tuple(
      fc.oneof(fc.nat(headerEnd), fc.nat(whole.length - 1)),
      fc.oneof(fc.nat(255), fc.integer({ min: 48, max: 57 })),
    );
    return fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 3 }), async (changes) => {
        const bytes = Buffer.from(whole);
        for (const [at, value] of changes) bytes[at] = value;
        writeFileSync(file, bytes);
        await expectSound(path);
      }),
      { numRuns: 400 },
    );
  });

  test('is sound with any value in its header', () => {
    const header = JSON.parse(whole.subarray(8, headerEnd).toString());
    const value = fc.oneof(
      fc.jsonValue(),
      fc.array(fc.constantFrom(0, 1, 32, 64, -1, 2 ** 31, 2 ** 53 - 1), { maxLength: 3 }),
      fc.constantFrom('I8', 'BF16', 'F64'),
    );
    return fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...Object.keys(header)),
        fc.constantFrom('dtype', 'shape', 'data_offsets'),
        value,
        async (name, key, given) => {
          const json = Buffer.from(JSON.stringify({ ...header, [name]: { ...header[name], [key]: given } }));
          writeFileSync(
            file,
            Buffer.concat([
              Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer),
              json,
              whole.subarray(headerEnd),
            ]),
          );
          await expectSound(path);
        },
      ),
    );
  });

  test('is refused when a weight is not finite', async () => {
    writeFileSync(file, Buffer.concat([whole.subarray(0, -2), Buffer.from([0, 0x7e])]));
    await expect(use(path)).rejects.toThrow(/is not finite/);
  });
});

test.each([['deberta-v3'], ['roberta'], ['modernbert'], ['phi-4-mini', true], ['mistral', true], ['qwen3.5', true]])(
  '%s is sound with any value in its config',
  (name, isDecoder) => {
    const path = copyOf(name);
    const config = JSON.parse(readFileSync(join(path, 'config.json'), 'utf8'));
    const value = fc.constantFrom(0, -1, -7, 1, 2, 3, 7, 16, 0.5, 2 ** 24, 1e30, null, 'x', [], {}, true);
    return fc.assert(
      fc.asyncProperty(fc.constantFrom(...Object.keys(config)), value, async (key, given) => {
        writeFileSync(join(path, 'config.json'), JSON.stringify({ ...config, [key]: given }));
        await expectSound(path, isDecoder);
      }),
    );
  },
);

test('what a checkpoint lacks is named', async () => {
  const path = copyOf('mistral');
  await expect(loadLanguageModel(path, true, {})).rejects.toThrow(/no tokenizer.json/);
  renameSync(join(path, 'model.safetensors'), join(path, 'pytorch_model.bin'));
  await expect(use(path, true)).rejects.toThrow(/never pickled/);
  writeFileSync(join(path, 'config.json'), '{"model_type": ');
  await expect(use(path, true)).rejects.toThrow(/config.json is damaged/);
});

test('a model too big for the memory is refused from its config alone', async () => {
  const config = {
    model_type: 'llama',
    hidden_size: 32_768,
    intermediate_size: 131_072,
    num_hidden_layers: 400,
    num_attention_heads: 256,
    vocab_size: 128_000,
  };
  await expect(
    loadLanguageModel(folder({ 'config.json': JSON.stringify(config) }), true, { device: 'cpu' }),
  ).rejects.toThrow(/needs at least [\d.]+ GB/);
});

test('int8 tensors come back within half a step', async () => {
  const file = join(folder(), 'model.safetensors');
  const values = Float32Array.from({ length: 21 }, (_, i) => Math.sin(i) * (1 + Math.floor(i / 7)));
  await writeTensors(file, quantise({ name: 'w', shape: [3, 7], values }));
  const [read] = await readTensors(await readTensorTable(file));
  for (const [i, value] of values.entries()) expect(Math.abs(read.values[i] - value)).toBeLessThan(3 / 254);
});
