import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { RagwardError } from '../errors.js';

const TOOLS = {
  pip: {
    probe: ['python3', '-m', 'pip'],
    lack: 'pip, which fetches libtorch, is missing (or set LIBTORCH to a libtorch folder)',
    debian: 'python3-pip',
    fedora: 'python3-pip',
  },
  cmake: { probe: ['cmake'], lack: 'CMake is missing', debian: 'cmake', fedora: 'cmake' },
  compiler: {
    probe: [process.env.CXX || 'c++'],
    lack: 'A C++20 compiler is missing',
    debian: 'build-essential',
    fedora: 'gcc-c++ make',
  },
};

export function requireTool(name: keyof typeof TOOLS): void {
  const { probe, lack, debian, fedora } = TOOLS[name];
  if (spawnSync(probe[0], [...probe.slice(1), '--version'], { stdio: 'ignore' }).status === 0) return;
  throw new RagwardError(
    'SETUP',
    `${lack}. Run \`sudo apt-get install ${debian}\` (Fedora: \`sudo dnf install ${fedora}\`), then \`npx ragward setup\`.`,
  );
}

/** Runs a program with all its output, which is progress, on standard error. */
export async function runTool(task: string, program: string, args: string[]): Promise<void> {
  const [status] = await once(spawn(program, args, { stdio: ['ignore', 2, 2] }), 'close');
  if (status !== 0) {
    throw new RagwardError(
      'SETUP',
      `Could not ${task}; the cause is printed above. Mend it and run \`npx ragward setup\`.`,
    );
  }
}

export function announce(step: string): void {
  process.stderr.write(`ragward: ${step}\n`);
}
