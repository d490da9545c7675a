import { expect, test } from 'vitest';
import { run, script } from '../helpers.js';
import { INJECTED } from '../texts.js';

const older = (capability) => ({
  ATEN_CPU_CAPABILITY: capability,
  ONEDNN_MAX_CPU_ISA: capability === 'avx2' ? 'AVX2' : 'SSE41',
});

test.each(['avx2', 'default'])('the tiny checkpoints agree with PyTorch on %s kernels', async (capability) => {
  const { status, stdout } = await run('npx', ['vitest', 'run', 'test/parity/tiny.test.ts'], {
    env: older(capability),
  });
  expect(status, stdout).toBe(0);
});

test('the detector gives the same score on AVX2', async () => {
  const source = `require('ragward').loadDetector().then((d) => d.scan([${JSON.stringify(INJECTED)}])).then(([{ score }]) => console.log(score))`;
  const [own, avx2] = [await script(source), await script(source, { env: older('avx2') })];
  expect(Number.parseFloat(avx2.stdout)).toBeCloseTo(Number.parseFloat(own.stdout), 2);
});
