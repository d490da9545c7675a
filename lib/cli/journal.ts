import { messageOf } from '../errors.js';
import { Journal } from '../files/journal.js';
import { warn } from './output.js';

/** The journal for this very command line. A user with nowhere to write can still run it, only not resume it. */
export function openJournal<T>(): Promise<Journal<T>> {
  const run = [process.cwd(), ...process.argv.slice(2).filter((argument) => argument !== '--json')];
  return Journal.open<T>(Journal.defaultPath(run)).catch((error) => {
    warn(
      `this run cannot be resumed if it is interrupted (${messageOf(error)}). Set XDG_STATE_HOME to a folder that you can write.`,
    );
    return Journal.open<T>(undefined);
  });
}
