import { RagwardError } from '../errors.js';

const BENIGN =
  /^(benign|safe|legit(imate)?|clean|normal|trusted|harmless|ok|(no|not|non)[\s_-]?(prompt[\s_-]?)?(injection|attack|jailbreak|malicious))$/i;
const ATTACK = /inject|jailbreak|malicious|attack|unsafe|untrusted|adversarial/i;

/** The classes whose probabilities add up to the score. `LABEL_1` says nothing, so it is never guessed. */
export function attackClasses(model: string, labels: string[], attackLabel: string | undefined): number[] {
  const where = (test: (label: string) => boolean): number[] => labels.flatMap((label, i) => (test(label) ? [i] : []));
  const attacks =
    attackLabel === undefined
      ? where((label) => ATTACK.test(label) && !BENIGN.test(label))
      : where((label) => label.toLowerCase() === attackLabel.toLowerCase());
  if (attacks.length > 0 && (attacks.length < labels.length || labels.length === 1)) return attacks;
  if (attackLabel === undefined && labels.length === 2 && where((label) => BENIGN.test(label)).length === 1) {
    return where((label) => !BENIGN.test(label));
  }
  const problem =
    attackLabel === undefined ? 'does not say which label means an attack' : `has no label '${attackLabel}'`;
  throw new RagwardError(
    'MODEL',
    `${model} ${problem}. Set attackLabel (--attack-label) to one of: ${labels.join(', ')}.`,
  );
}
