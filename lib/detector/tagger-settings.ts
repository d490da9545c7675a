import type { ExitSpec } from '../../bindings/native.js';
import { sigmoid } from '../math.js';
import type { Config } from '../models/config.js';
import { POOLED_TOKENS } from './spans.js';
import type { Role } from './types.js';

export const TAGGER_FORMAT = 2;

/** score = sigmoid(slope * (logit - lengthPenalty * logLength(tokens)) + bias) */
export interface ScoreCurve {
  slope: number;
  bias: number;
  lengthPenalty: number;
}

/** By the number of layers under it: a head, and the logit below which a window of a document leaves there. */
export type Exits = Record<string, number>;

/** No logit is this low. */
export const CLOSED_EXIT = -1000;

/** The `ragward` section in the config.json of a model that `ragward train` wrote. */
export interface TaggerSettings {
  format: number;
  /** Tokens in a window, and shared by two neighbouring windows. */
  window: number;
  overlap: number;
  threshold: number;
  document: ScoreCurve;
  prompt: ScoreCurve;
  /** Format 1 has none. */
  exits?: Exits;
}

const SHORT_TOKENS = 320;
/** About 50,000 characters. If the penalty grew past here, enough padding would hide any attack. */
const LONG_TOKENS = 12_500;

export const TOKEN_TYPES: Record<Role, number> = { document: 0, prompt: 1 };

export function hasGlossary({ format }: TaggerSettings): boolean {
  return format >= 2;
}

/** A longer text gives a false alarm more chances. */
export function logLength(tokens: number): number {
  return Math.log(Math.max(1, Math.min(tokens, LONG_TOKENS) / SHORT_TOKENS));
}

export function toScore({ slope, bias, lengthPenalty }: ScoreCurve, logit: number, tokens: number): number {
  return sigmoid(slope * (logit - lengthPenalty * logLength(tokens)) + bias);
}

export function readTaggerSettings(config: Config): TaggerSettings {
  const section = config.section('ragward');
  const format = section.size('format');
  if (format > TAGGER_FORMAT) config.refuse(`it is in format ${format}, from a later ragward. Upgrade ragward`);
  const curve = (role: Role): ScoreCurve => {
    const values = section.section(role);
    return {
      slope: values.number('slope'),
      bias: values.number('bias'),
      lengthPenalty: values.number('lengthPenalty'),
    };
  };
  const window = section.size('window');
  const overlap = section.size('overlap', undefined, window - 1);
  return {
    format,
    window,
    overlap,
    threshold: section.number('threshold'),
    document: curve('document'),
    prompt: curve('prompt'),
    ...(section.has('exits') && { exits: readExits(config) }),
  };
}

function readExits(config: Config): Exits {
  const section = config.section('ragward').section('exits');
  return Object.fromEntries(
    Object.keys(section.raw).map((layers) => {
      if (!/^[1-9]\d*$/.test(layers) || Number(layers) >= config.size('num_hidden_layers')) {
        config.refuse(`it has no layer ${layers} to leave after`);
      }
      return [layers, section.number(layers)];
    }),
  );
}

/** For the native encoder. With `leave` false, every head's logits come back, as training needs. */
export function exitSpec({ exits = {} }: TaggerSettings, leave: boolean): ExitSpec {
  return {
    exitLayers: Object.keys(exits).map(Number),
    // By token type. Prompts never leave: they are short, and the low heads miss subtle attacks among them.
    exitFloors: leave ? Object.values(exits).flatMap((floor) => [floor, CLOSED_EXIT]) : [],
    pooledTokens: POOLED_TOKENS,
  };
}
