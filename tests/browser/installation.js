// Runs the real binary in a temporary directory, with simulated nodes on ptys.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const BINARY_PATH = process.env.EMBERWATCH ?? fileURLToPath(new URL("../../target/debug/emberwatch", import.meta.url));
const SAMPLE_INTERVAL_MS = 500;
// Node.js has no pty API. This script creates a pty for each argument, and copies stdin to all of them.
const PTY_SCRIPT = `import os, sys, tty
ptys = {name: os.openpty() for name in sys.argv[1:]}
for name, (_, slave) in ptys.items():
    tty.setraw(slave)
    os.symlink(os.ttyname(slave), name)
for line in sys.stdin.buffer:
    for master, _ in ptys.values(): os.write(master, line)`;

export const CLEAN_AIR_LINE = "temperature_c:21.5,co_ppm:0.2,pm2_5_ugm3:4";
export const HIGH_TEMPERATURE_LINE = "temperature_c:80,co_ppm:0.2,pm2_5_ugm3:4";

export class Installation {
  #cleanups = [];

  constructor(testContext, config) {
    this.directory = mkdtempSync(join(tmpdir(), "emberwatch-"));
    this.addCleanup(() => rmSync(this.directory, { recursive: true }));
    testContext.after(async () => {
      for (const cleanup of this.#cleanups.toReversed()) await cleanup();
    });
    this.writeFile("gateway.toml", config);
  }

  // Cleanups run after the test, in reverse order.
  addCleanup(cleanup) {
    this.#cleanups.push(cleanup);
  }

  resolvePath(name) {
    return join(this.directory, name);
  }

  readFile(name) {
    return readFileSync(this.resolvePath(name), "utf8");
  }

  writeFile(name, text) {
    writeFileSync(this.resolvePath(name), text);
  }

  // Runs `emberwatch` with the space-separated `commandLine` and this config, and returns its trimmed stdout.
  runCommand(commandLine) {
    const args = [...commandLine.split(" "), "-c", "gateway.toml"];
    return execFileSync(BINARY_PATH, args, { cwd: this.directory, encoding: "utf8", stdio: "pipe" }).trim();
  }

  #spawnProcess(program, args) {
    const child = spawn(program, args, { cwd: this.directory, env: { ...process.env, TMPDIR: this.directory } });
    const exited = once(child, "exit");
    this.addCleanup(() => {
      child.kill("SIGKILL");
      return exited;
    });
    return child;
  }

  // Sets `gateway` to the process, and `url` to the address that it prints.
  async startGateway(args = ["run", "-c", "gateway.toml"]) {
    this.gateway = this.#spawnProcess(BINARY_PATH, args);
    const { promise, resolve, reject } = Promise.withResolvers();
    const lines = createInterface(this.gateway.stderr);
    lines.on("close", () => reject(new Error("the gateway exited before it printed its URL")));
    lines.on("line", (line) => {
      const url = line.match(/The live page is at (\S+)/)?.[1];
      if (url) resolve(url);
    });
    this.url = await promise;
  }

  // Returns a node that periodically writes its `line`, unless that is undefined, to each of `portNames`.
  connectNode(...portNames) {
    const pty = this.#spawnProcess("python3", ["-c", PTY_SCRIPT, ...portNames]);
    const node = { line: CLEAN_AIR_LINE, writeLine: (line) => pty.stdin.write(`${line}\n`) };
    const timer = setInterval(() => {
      if (node.line) node.writeLine(node.line);
    }, SAMPLE_INTERVAL_MS);
    this.addCleanup(() => clearInterval(timer));
    return node;
  }
}
