/** The whole surface of the addon. */

export interface StoredTensor {
  name: string;
  file: string;
  dtype: string;
  shape: number[];
  /** Of its first byte in the file. */
  offset: number;
}

export interface FloatTensor {
  name: string;
  shape: number[];
  values: Float32Array;
}

export interface PlacementRequest {
  device: string;
  precision: string;
  threads: number;
  /** Empty when the CUDA libraries are not installed. */
  cudaLibrary: string;
  int8IsSafe: boolean;
  weightCount: number;
  cpuCopies: number;
  freeBytes: number;
}

/** What a loaded model runs on. */
export interface Placement {
  device: string;
  precision: 'fp32' | 'bf16' | 'int8';
  threads: number;
}

interface CommonSpec {
  vocabulary: number;
  hidden: number;
  intermediate: number;
  layers: number;
  heads: number;
  maxLength: number;
  eps: number;
  activation: string;
}

interface RotarySpec {
  frequencies: number[];
  /** For the layers that have a window. */
  localFrequencies: number[];
  /** For each layer, the distance at which keys are hidden; 0 for none. */
  windows: number[];
}

/** Token heads on a tagger's lower layers. */
export interface ExitSpec {
  /** How many layers lie under each head, in rising order. */
  exitLayers: number[];
  /** For each head and token type. With none, no sequence leaves, and each token gets every head's logit, the top's last. */
  exitFloors: number[];
  /** A sequence leaves when no mean of this many neighbouring logits reaches the floor. */
  pooledTokens: number;
}

export interface EncoderSpec extends CommonSpec, Partial<RotarySpec>, Partial<ExitSpec> {
  family: 'bert' | 'modernbert';
  /** Outputs of the head; 0 gives the hidden states. */
  labels: number;
  pooling: 'none' | 'first' | 'mean';
  /** Of the dense layer before the classifier, or `none`. */
  headActivation: string;
  types: number;
  positions?: number;
  positionOffset?: number;
  relativePositions?: number;
  positionBuckets?: number;
  normaliseRelative?: boolean;
  sharePositionWeights?: boolean;
  convolution?: number;
  convolutionActivation?: string;
}

export interface DecoderSpec extends CommonSpec, RotarySpec {
  kvHeads: number;
  headDim: number;
  attentionScale: number;
  embeddingScale: number;
  rotaryMagnitude: number;
  normOffset: number;
  normaliseHeads: boolean;
  sandwichNorms: boolean;
  gatedAttention: boolean;
  tiedHead: boolean;
  /** For each layer, 1 where it is a gated delta net. */
  recurrent: number[];
  linearKeyHeads?: number;
  linearValueHeads?: number;
  linearKeyDim?: number;
  linearValueDim?: number;
  linearConvolution?: number;
  /** Packs the transposed weights too. */
  gradients: boolean;
}

/** Sequences end to end, without padding. */
export interface Batch {
  ids: Int32Array;
  lengths: Int32Array;
  /** One token type for each sequence; encoders only. */
  types?: Int32Array;
}

/** Rows of passes, and for each a token that might come next. */
export interface Choices {
  passes: Int32Array;
  rows: Int32Array;
  tokens: Int32Array;
}

export interface OptimiserStep {
  learningRate: number;
  weightDecay: number;
  maxNorm: number;
  /** From 1. */
  number: number;
}

/** A model and its thread. Calls run there in order, and reject with an `Error` that has a `code`. */
export interface NativeModel<Spec> {
  load(spec: Spec, tensors: StoredTensor[], request: PlacementRequest): Promise<Placement>;
  unload(): Promise<void>;
  stop(): void;
}

export interface NativeEncoder extends NativeModel<EncoderSpec> {
  run(batch: Batch): Promise<Float32Array>;
}

export interface NativeTrainer extends NativeModel<EncoderSpec> {
  forward(batch: Batch): Promise<Float32Array>;
  step(logitGradients: Float32Array, step: OptimiserStep): Promise<void>;
  save(): Promise<FloatTensor[]>;
}

export interface NativeDecoder extends NativeModel<DecoderSpec> {
  /** A parent pass of -1 starts a sequence afresh. */
  forward(id: number, batch: Batch, passes: Int32Array, sequences: Int32Array, track: boolean): Promise<void>;
  release(id: number): Promise<void>;
  logProbabilities(choices: Choices): Promise<Float32Array>;
  gradientNorms(id: number, choices: Choices): Promise<Float32Array>;
  sample(rows: Choices, temperature: number, quantiles: Float32Array): Promise<Float32Array>;
}

export interface Addon {
  Encoder: new () => NativeEncoder;
  Trainer: new () => NativeTrainer;
  Decoder: new () => NativeDecoder;
  stopAll(): void;
}
