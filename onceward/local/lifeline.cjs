// Preloaded into Azurite. It saves its data on SIGTERM, which Windows can't send, so closing its input stands for that.
process.stdin.on("end", () => process.emit("SIGTERM") || process.exit()).resume();
require("node:module").enableCompileCache();
