// Given to Pi with --extension: Pi never asks by itself, and has no option that names an MCP server.
import { readFileSync } from "node:fs";

export default function (pi) {
  const { gate, rules, servers } = JSON.parse(readFileSync(process.env.PINARD_PI_SETUP, "utf8"));

  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const call = JSON.stringify({ id: toolCallId, name: toolName, input });
    if (!(await context.ui.confirm(gate, call, { signal: context.signal }))) {
      return { block: true, reason: "Permission was denied." };
    }
  });

  // --append-system-prompt would displace the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\n\n${rules}` }));

  for (const [name, server] of Object.entries(servers)) pi.registerMcpServer(name, server);

  // Last, as the bridge takes it for proof that all of the above is in place.
  pi.registerCommand(gate, { description: "Pinard decides each tool call", handler: async () => {} });
}
