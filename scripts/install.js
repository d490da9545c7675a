// npm's install step. In a clone it runs before the TypeScript is compiled, and then has nothing to do: `npm start`
// and `npm test` set up later, and an install from a git URL comes here again with the packed files.
const { existsSync } = require('node:fs');
const { join } = require('node:path');

if (!existsSync(join(__dirname, '..', 'lib'))) {
  require('../dist/lib/setup/index.js')
    .setUp()
    // The fence and the metrics need no native core, so the install goes on. The load error names the cure.
    .catch((error) => console.error(`ragward: ${error.message}`));
}
