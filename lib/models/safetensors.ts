import { open, readFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';
import type { FloatTensor, StoredTensor } from '../../bindings/native.js';
import { messageOf, RagwardError } from '../errors.js';
import { isRecord } from '../validate.js';

export interface TensorData {
  name: string;
  shape: number[];
  values: Float32Array | Int8Array;
}

const LARGEST_HEADER = 100_000_000;
const ELEMENT_BYTES = new Map(Object.entries({ F32: 4, F16: 2, BF16: 2, I8: 1 }));

export function elementCount(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

function isSizes(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);
}

/** Lists a file's tensors, having checked that each lies inside it. */
export async function readTensorTable(file: string): Promise<StoredTensor[]> {
  try {
    await using handle = await open(file);
    const { size } = await handle.stat();
    const read = async (position: number, length: number): Promise<Buffer> => {
      if (length > LARGEST_HEADER || position + length > size) throw new Error('its header is cut short');
      return (await handle.read(Buffer.alloc(length), 0, length, position)).buffer;
    };
    const headerBytes = Number((await read(0, 8)).readBigUInt64LE());
    const header: unknown = JSON.parse((await read(8, headerBytes)).toString());
    if (!isRecord(header)) throw new Error('its header is not an object');
    return Object.entries(header)
      .filter(([name]) => name !== '__metadata__')
      .map(([name, entry]) => ({ ...toTensor(name, entry, 8 + headerBytes, size), file }));
  } catch (cause) {
    throw new RagwardError(
      'MODEL',
      `${file} is not a whole safetensors file: ${messageOf(cause)}. Delete it and fetch it again.`,
      { cause },
    );
  }
}

function toTensor(name: string, entry: unknown, dataStart: number, fileSize: number): Omit<StoredTensor, 'file'> {
  const { dtype, shape, data_offsets: range } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
  if (typeof dtype !== 'string' || !isSizes(shape) || !isSizes(range) || range.length !== 2) {
    throw new Error(`the entry for ${name} is malformed`);
  }
  if (dataStart + range[1] > fileSize) throw new Error(`${name} runs past the end`);
  // Other types are refused only if the model needs that tensor.
  const bytes = ELEMENT_BYTES.get(dtype);
  if (bytes && elementCount(shape) * bytes !== range[1] - range[0]) throw new Error(`${name} has the wrong size`);
  return { name, dtype, shape, offset: dataStart + range[0] };
}

/** Reads F32 and int8 tensors into memory, dequantised. */
export async function readTensors(table: StoredTensor[]): Promise<FloatTensor[]> {
  const files = new Map<string, Buffer>();
  for (const { file } of table) if (!files.has(file)) files.set(file, await readFile(file));
  const raw = new Map(
    table.map(({ name, file, offset, dtype, shape }) => {
      const start = offset + (files.get(file) as Buffer).byteOffset;
      const bytes = elementCount(shape) * (ELEMENT_BYTES.get(dtype) ?? 0);
      return [name, (files.get(file) as Buffer).buffer.slice(start, start + bytes)];
    }),
  );
  return table
    .filter(({ name }) => !name.endsWith('_scale'))
    .map(({ name, dtype, shape }) => {
      const data = raw.get(name) as ArrayBuffer;
      const scales = raw.get(`${name}_scale`);
      if (dtype === 'F32') return { name, shape, values: new Float32Array(data) };
      if (dtype !== 'I8' || !scales) {
        throw new RagwardError('MODEL', `${name} is stored as ${dtype}. Train from a checkpoint in F32.`);
      }
      const rowScales = new Float32Array(scales);
      const values = new Float32Array(new Int8Array(data));
      for (let i = 0; i < values.length; i++) values[i] *= rowScales[Math.floor(i / shape[1])];
      return { name, shape, values };
    });
}

/** A matrix as int8 codes and, under the same name with `_scale`, one factor a row. */
export function quantise({ name, shape, values }: FloatTensor): TensorData[] {
  const [rows, width] = shape;
  const codes = new Int8Array(values.length);
  const scales = new Float32Array(rows);
  for (let row = 0; row < rows; row++) {
    let largest = 1e-20;
    for (let i = row * width; i < (row + 1) * width; i++) largest = Math.max(largest, Math.abs(values[i]));
    scales[row] = largest / 127;
    for (let i = row * width; i < (row + 1) * width; i++) codes[i] = Math.round(values[i] / scales[row]);
  }
  return [
    { name, shape, values: codes },
    { name: `${name}_scale`, shape: [rows], values: scales },
  ];
}

export async function writeTensors(file: string, tensors: TensorData[]): Promise<void> {
  // Widest first, which keeps every tensor aligned.
  const ordered = tensors.toSorted((a, b) => b.values.BYTES_PER_ELEMENT - a.values.BYTES_PER_ELEMENT);
  const header: Record<string, unknown> = {};
  let end = 0;
  for (const { name, shape, values } of ordered) {
    header[name] = {
      dtype: values instanceof Int8Array ? 'I8' : 'F32',
      shape,
      data_offsets: [end, end + values.byteLength],
    };
    end += values.byteLength;
  }
  const json = Buffer.from(JSON.stringify(header));
  const padding = Buffer.alloc(-json.length & 7, ' ');
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length + padding.length));
  const data = ordered.map(({ values }) => new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
  await writeFileAtomic(file, Buffer.concat([length, json, padding, ...data]));
}
