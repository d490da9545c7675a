import { MarkerStripper } from './marker-stripper.js';
import type { Separators } from './separators.js';

const REMOVED = '(marker removed)';

/** The control text of the common chat templates, up to its first character. A server may tokenise it as such. */
const ANGLE_CONTROLS =
  /<(?=[|｜][^\s<>|｜]{1,40}[|｜]?>|[a-z_]{1,20}\|>|<\/?SYS>>|\/?(?:s|bos|eos|think|tools?|tool_call|tool_response|(?:start|end)_of_[a-z]{1,12})>)/gi;
const SQUARE_CONTROLS =
  /\[(?=\/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT))\]|document \d+ key=)/gi;
/** Anything in the form of a marker: one from an earlier request, or a guess. */
const MARKER_FORM = /={2,8} ?(?:BEGIN|END)-[\da-z]{8,64} ?={2,8}/gi;

/**
 * Makes untrusted text unable to close the fence, head a document or start a turn. Control text gets one space after
 * its first character; markers are replaced. Any other text comes back as it is.
 * @param known The pair in use, unless it was made for this very prompt and so cannot be in the text.
 */
export function defuse(text: string, known: Separators | undefined): string {
  let result = text;
  if (known) {
    const stripper = new MarkerStripper(known, REMOVED);
    result = stripper.push(result) + stripper.end();
  }
  if (result.includes('=')) result = result.replace(MARKER_FORM, REMOVED);
  if (result.includes('<')) result = result.replace(ANGLE_CONTROLS, '< ');
  return result.includes('[') ? result.replace(SQUARE_CONTROLS, '[ ') : result;
}
