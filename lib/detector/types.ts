export type Role = 'document' | 'prompt';

export const ROLES = ['document', 'prompt'] as const;

export interface Span {
  /** UTF-16 indices into the caller's own string. */
  start: number;
  end: number;
  score: number;
}

export interface Scan {
  /** The probability of an injection. */
  score: number;
  /** Always `score >= threshold`. */
  flagged: boolean;
  /** Empty unless flagged. */
  spans: Span[];
}

/** One way of turning an encoder's logits into verdicts. */
export interface Scorer {
  readonly defaultThreshold: number;
  scan(texts: readonly string[], role: Role, threshold: number, signal?: AbortSignal): Promise<Scan[]>;
}
