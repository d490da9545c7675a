import { createHmac, hash, randomBytes, randomInt } from 'node:crypto';
import { invalid } from '../errors.js';
import { checkString, isRecord } from '../validate.js';

export interface Separators {
  begin: string;
  end: string;
}

export type Secret = string | Uint8Array;

export interface Derivation {
  /** In nanoseconds. */
  timestamp: bigint;
  sessionId: string;
  /** In hex. */
  nonce: string;
  /** Makes the hash an HMAC, so that logged inputs do not reproduce a marker. */
  secret?: Secret;
}

const DIGITS = 24;
const NONCE_DIGITS = 32;
const POOLED_BYTES = 8192;
const LONGEST_MARKER = 200;

type Inputs = Record<keyof Separators, string | Buffer>;

function tagged(inputs: string): Record<keyof Separators, string> {
  return { begin: `BEGIN:${inputs}`, end: `END:${inputs}` };
}

function derive({ begin, end }: Inputs, secret: Secret | undefined): Separators {
  return { begin: `====BEGIN-${digest(begin, secret)}====`, end: `====END-${digest(end, secret)}====` };
}

function digest(input: string | Buffer, secret: Secret | undefined): string {
  const hex = secret === undefined ? hash('sha256', input) : createHmac('sha256', secret).update(input).digest('hex');
  return hex.slice(0, DIGITS);
}

/** The paper's derivation: each marker holds the first 24 hex digits of SHA-256(`TAG:timestamp:session:nonce`). */
export function deriveSeparators(derivation: Derivation): Separators {
  if (!isRecord(derivation)) throw invalid('the derivation', 'an object', derivation);
  const { timestamp, sessionId, nonce, secret } = derivation;
  if (typeof timestamp !== 'bigint' || timestamp < 0n) throw invalid('timestamp', 'a bigint of nanoseconds', timestamp);
  checkString('sessionId', sessionId);
  if (typeof nonce !== 'string' || !/^([\da-f]{2})+$/i.test(nonce)) throw invalid('nonce', 'bytes in hex', nonce);
  checkSecret(secret);
  return derive(tagged(`${timestamp}:${sessionId}:${nonce.toLowerCase()}`), secret);
}

let nonces = '';
let used = 0;
/** While the millisecond and the session stay the same, the hash inputs are kept as bytes and only the nonce is rewritten. */
let last: { now: number; sessionId: string; bytes?: Record<keyof Separators, Buffer> } = { now: 0, sessionId: '' };
let timestamp = '';

/** The same derivation on a fresh nonce. The generator is called for many nonces at once, and each is used once. */
export function freshSeparators(sessionId: string, secret: Secret | undefined): Separators {
  if (used === nonces.length) [nonces, used] = [randomBytes(POOLED_BYTES).toString('hex'), 0];
  used += NONCE_DIGITS;
  const now = Date.now();
  const repeats = now === last.now && sessionId === last.sessionId;
  if (repeats && last.bytes) {
    const { begin, end } = last.bytes;
    for (let back = NONCE_DIGITS; back > 0; back--) {
      const digit = nonces.charCodeAt(used - back);
      begin[begin.length - back] = digit;
      end[end.length - back] = digit;
    }
    return derive(last.bytes, secret);
  }
  if (now !== last.now) timestamp = `${now}000000`;
  const text = tagged(`${timestamp}:${sessionId}:${nonces.slice(used - NONCE_DIGITS, used)}`);
  last = {
    now,
    sessionId,
    bytes: repeats ? { begin: Buffer.from(text.begin), end: Buffer.from(text.end) } : undefined,
  };
  return derive(text, secret);
}

const STATIC_STYLES = ['====', '####', '@@@@', '~~~~', '%%%%', '++++', '^^^^', '$$$$'];
const STATIC_POOL_SIZE = 96;

/** One of a fixed and public pool, drawn with a cryptographic generator. */
export function staticSeparators(index = randomInt(STATIC_POOL_SIZE)): Separators {
  const { begin, end } = derive(tagged(`static:${index}`), undefined);
  const restyle = (marker: string): string =>
    marker.replaceAll('====', () => STATIC_STYLES[index % STATIC_STYLES.length]);
  return { begin: restyle(begin), end: restyle(end) };
}

export function checkSecret(secret: unknown): void {
  if (secret === undefined || ((typeof secret === 'string' || secret instanceof Uint8Array) && secret.length > 0))
    return;
  throw invalid('secret', 'a string or bytes, not empty', typeof secret === 'string' ? secret : typeof secret);
}

export function checkSeparators(name: string, value: unknown): asserts value is Separators {
  if (!isRecord(value)) throw invalid(name, 'an object with begin and end', value);
  for (const key of ['begin', 'end']) {
    const marker = value[key];
    if (typeof marker !== 'string' || marker.trim() === '' || marker.length > LONGEST_MARKER) {
      throw invalid(`${name}.${key}`, `a string of 1 to ${LONGEST_MARKER} characters`, marker);
    }
  }
  if (value.begin === value.end) throw invalid(`${name}.end`, 'different from begin', value.end);
}
