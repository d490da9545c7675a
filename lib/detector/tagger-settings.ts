import type { ExitSpec } from '../../bindings/native.js';
import { sigmoid } from '../math.js';
import type { Config } from '../models/config.js';
import { POOLED_TOKENS } from './spans.js';
import type { Role } from './types.js';

export const TAGGER_FORMAT = 2;

/** score = sigmoid(slope * (logit - lengthPenalty * log(tokens / SHORT_TOKENS)) + bias), for tokens beyond that. */
export interface ScoreCurve {
  slope: number;
  bias: number;
  lengthPenalty: number;
}

/** By the number of layers under it: a head, and for each role the logit below which a window leaves there. */
export type Exits = Record<string, Record<Role, number>>;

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

export const TOKEN_TYPES: Record<Role, number> = { document: 0, prompt: 1 };

/** A longer text gives a false alarm more chances. */
export function logLength(tokens: number): number {
  return Math.log(Math.max(1, tokens / SHORT_TOKENS));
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
      const floors = section.section(layers);
      return [layers, { document: floors.number('document'), prompt: floors.number('prompt') }];
    }),
  );
}

/** For the native encoder. With `leave` false, every head's logits come back, as training needs. */
export function exitSpec({ exits = {} }: TaggerSettings, leave: boolean): ExitSpec {
  return {
    exitLayers: Object.keys(exits).map(Number),
    exitFloors: leave ? Object.values(exits).flatMap(({ document, prompt }) => [document, prompt]) : [],
    pooledTokens: POOLED_TOKENS,
  };
}
