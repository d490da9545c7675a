import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import StreamZip from 'node-stream-zip';
import { RagwardError } from '../errors.js';
import { startProgress } from '../progress.js';
import { LIBTORCH_VERSION, libtorchFolder, packageRoot, wheelsFolder } from './locations.js';
import { announce, requireTool, runTool } from './tools.js';

/** Each part has a file in `libtorch/` that pins its wheels by checksum. */
const PARTS = {
  cpu: {
    size: '0.6 GB',
    pins: ['cpu'],
    files: /^torch\/(include\/|lib\/lib(torch_cpu|c10|gomp)\.so)|^nvidia\/cu13\/lib\/lib(cudart|cupti)\.so/,
  },
  cuda: {
    size: '3.5 GB unpacked',
    pins: ['cpu', 'cuda'],
    files: /^torch\/lib\/lib(torch|torch_cuda\w*|torch_nvshmem|c10_cuda|caffe2_nvrtc)\.so|^nvidia\/.*\.so/,
  },
};

// The C++ libraries are the same in every Python's wheel, so one wheel is pinned whatever Python runs pip.
const WHEEL_TAGS = [
  ...['--python-version', '3.11', '--only-binary', ':all:'],
  ...['2_28', '2_27', '2_26', '2_25', '2_18', '2_17', '2_12'].flatMap((v) => ['--platform', `manylinux_${v}_x86_64`]),
  ...['--platform', 'manylinux2014_x86_64'],
];

/** Makes sure that libtorch is in `libtorchFolder()`. The caller holds the set-up lock. */
export async function ensureLibtorch(part: keyof typeof PARTS): Promise<void> {
  if (process.env.LIBTORCH) return checkOwnLibtorch(part === 'cuda' ? 'libtorch_cuda.so' : 'libtorch_cpu.so');
  if (hasLibtorch(part)) return;
  if (process.arch !== 'x64') {
    throw new RagwardError('SETUP', `The pinned libtorch is for x64. On ${process.arch}, set LIBTORCH to your own.`);
  }
  requireTool('pip');
  const { size, pins, files } = PARTS[part];
  const downloads = join(wheelsFolder(), 'downloads');
  announce(`fetching libtorch ${LIBTORCH_VERSION} (${part}, ${size}) into ${wheelsFolder()}`);
  await runTool('fetch libtorch', 'python3', [
    ...['-m', 'pip', 'download', '--no-deps', '--require-hashes', '--dest', downloads, ...WHEEL_TAGS],
    ...pins.flatMap((name) => ['-r', join(packageRoot(), 'libtorch', `${name}.txt`)]),
  ]);
  for (const wheel of await readdir(downloads)) await unpack(join(downloads, wheel), files);
  await rm(downloads, { recursive: true });
  await writeFile(stamp(part), '');
}

export function hasLibtorch(part: keyof typeof PARTS): boolean {
  return Boolean(process.env.LIBTORCH) || existsSync(stamp(part));
}

/** Written last, so that an interrupted fetch is never taken for a whole one. */
function stamp(part: string): string {
  return join(wheelsFolder(), `${part}.complete`);
}

function checkOwnLibtorch(library: string): void {
  if (existsSync(join(libtorchFolder(), 'lib', library))) return;
  throw new RagwardError(
    'SETUP',
    `LIBTORCH is ${libtorchFolder()}, which has no lib/${library}. Give a Python torch package or an unzipped libtorch, or unset it.`,
  );
}

async function unpack(wheel: string, wanted: RegExp): Promise<void> {
  const zip = new StreamZip.async({ file: wheel });
  const entries = Object.values(await zip.entries()).filter((entry) => entry.isFile && wanted.test(entry.name));
  const progress = startProgress('unpacking', entries.length);
  try {
    for (const entry of entries) {
      const target = join(wheelsFolder(), entry.name);
      await mkdir(dirname(target), { recursive: true });
      // Renamed into place: a running service may have the old file mapped.
      await zip.extract(entry, `${target}.part`);
      await rename(`${target}.part`, target);
      progress.advance();
    }
  } finally {
    progress.stop();
    await zip.close();
  }
}
