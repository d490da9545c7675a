// Without an argument: makes prebuilds/ with prebuildify. With one: binding.gyp's action, which gives node-gyp the
// addon that cmake-js built.
const { copyFileSync, rmSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { setUp } = require('../dist/lib/setup/index.js');
const { addonFile, addonName, packageRoot } = require('../dist/lib/setup/locations.js');

async function main(target) {
  await setUp();
  if (target) return copyFileSync(addonFile(), target);
  const prebuildify = require('node:util').promisify(require('prebuildify'));
  rmSync(join(packageRoot(), 'prebuilds'), { recursive: true, force: true });
  // The action needs no Node headers, so node-gyp is pointed at this Node's own and downloads none.
  const env = { ...process.env, npm_config_nodedir: dirname(dirname(process.execPath)) };
  await prebuildify({
    cwd: packageRoot(),
    name: addonName(),
    napi: true,
    targets: [process.versions.node],
    env,
  });
}

main(process.argv[2]).catch((error) => {
  console.error(`ragward: ${error.message}`);
  process.exit(2);
});
