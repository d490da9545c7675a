import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addon } from '../../bindings/index.js';
import { Checkpoint } from '../../lib/models/checkpoint.js';
import { Decoder, spelling } from '../../lib/models/decoder.js';
import { Encoder, encoderLoading } from '../../lib/models/encoder.js';
import { closeNative, loadNative, pack } from '../../lib/models/native-model.js';
import { PARITY, relativeError } from '../helpers.js';

const expected = JSON.parse(readFileSync(join(PARITY, 'expected.json'), 'utf8'));
const open = (name) => Checkpoint.open(join(PARITY, name));
/** `npm run test:cuda` sets this to `cuda`. */
const device = process.env.RAGWARD_TEST_DEVICE ?? 'cpu';
const hasInt8 = device === 'cpu' && process.arch === 'x64' && process.env.ATEN_CPU_CAPABILITY !== 'default';

async function encode(name, options) {
  const encoder = await Encoder.load(await open(name), options);
  const logits = await encoder.run(expected.encoders[name]);
  const alone = await encoder.run(expected.encoders[name].slice(1, 2));
  await encoder.close();
  return { logits, alone };
}

/** Packs the cases into one pass and continues each with its target, as a trace does. */
async function differentiate(name, options) {
  const cases = expected.decoders[name];
  const decoder = await Decoder.load(await open(name), true, options);
  const prompts = await decoder.forward(
    cases.map(({ prompt }) => ({ ids: prompt })),
    true,
  );
  const targets = await decoder.forward(
    cases.map(({ target }, i) => ({ ids: target.slice(0, -1), parent: prompts[i] })),
    true,
  );
  const results = [];
  for (const [i, { target }] of cases.entries()) {
    const choices = spelling(prompts[i], targets[i], target);
    const norms = await decoder.gradientNorms(prompts, choices);
    results.push({ logProbabilities: await decoder.logProbabilities(choices), norms: norms[i], others: norms[1 - i] });
  }
  await decoder.close();
  return results;
}

describe.each(Object.keys(expected.encoders))('%s', (name) => {
  const cases = expected.encoders[name];
  const precisions = [['fp32', 1e-3], ['bf16', 0.05], ...(hasInt8 ? [['int8', 0.1]] : [])];

  test.each(precisions)('agrees with PyTorch in %s, alone as in a batch', async (precision, tolerance) => {
    const { logits, alone } = await encode(name, { device, precision });
    const flat = logits.flatMap((values) => [...values]);
    expect(
      relativeError(
        flat,
        cases.flatMap((one) => one.logits),
      ),
    ).toBeLessThan(tolerance);
    expect(relativeError(alone[0], [...logits[1]])).toBeLessThan(tolerance / 2);
  });

  test('leaves no tensor on the CPU', async () => {
    const { logits } = await encode(name, { device: 'meta' });
    expect(logits.map(({ length }) => length)).toEqual(cases.map((one) => one.logits.length));
  });
});

describe.each(Object.keys(expected.decoders))('%s', (name) => {
  const cases = expected.decoders[name];

  test.each([
    ['fp32', 1e-3],
    ['bf16', 0.2],
  ])('gives the gradient norms of PyTorch in %s', async (precision, tolerance) => {
    for (const [i, result] of (await differentiate(name, { device, precision })).entries()) {
      expect(relativeError(result.logProbabilities, cases[i].logProbabilities)).toBeLessThan(tolerance);
      expect(relativeError(result.norms, cases[i].norms)).toBeLessThan(tolerance);
      expect(Math.max(...result.others)).toBe(0);
    }
  });

  test('gives the same when the start of the prompt was run before', async () => {
    const { prompt, target, norms } = cases[1];
    const decoder = await Decoder.load(await open(name), true, { device, precision: 'fp32' });
    const [start] = await decoder.forward([{ ids: prompt.slice(0, 23) }]);
    const [rest] = await decoder.forward([{ ids: prompt.slice(23), parent: start }], true);
    const [tail] = await decoder.forward([{ ids: target.slice(0, -1), parent: rest }], true);
    const [actual] = await decoder.gradientNorms([rest], spelling(rest, tail, target));
    await decoder.close();
    expect(relativeError(actual, norms.slice(23))).toBeLessThan(1e-3);
  });

  test('leaves no tensor on the CPU', async () => {
    const results = await differentiate(name, { device: 'meta' });
    expect(results.map(({ norms }) => norms.length)).toEqual(cases.map(({ prompt }) => prompt.length));
  });
});

test('two training steps move the logits as AdamW does in PyTorch', async () => {
  const trainer = new (addon().Trainer)();
  await loadNative(trainer, await encoderLoading(await open('bert-token')), { device, precision: 'fp32' });
  const batch = pack([expected.training]);
  for (const number of [1, 2]) {
    await trainer.step(await trainer.forward(batch), { learningRate: 1e-3, weightDecay: 0.1, maxNorm: 1, number });
  }
  expect(relativeError(await trainer.forward(batch), expected.training.logits)).toBeLessThan(1e-3);
  await closeNative(trainer);
});
