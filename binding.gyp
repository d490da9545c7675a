# prebuildify drives node-gyp alone. This target hands the work to cmake-js, so CMakeLists.txt stays the one build.
{
  "targets": [
    {
      "target_name": "ragward",
      "type": "none",
      "actions": [
        {
          "action_name": "cmake",
          "inputs": ["CMakeLists.txt"],
          "outputs": ["<(PRODUCT_DIR)/ragward.node"],
          "action": ["node", "scripts/prebuild.js", "<@(_outputs)"]
        }
      ]
    }
  ]
}
