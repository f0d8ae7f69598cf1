import { OperatorError } from "../runtime/errors.ts";
import type { ServicePlan } from "./plan.ts";

/** For a setting that takes the rest of its line. */
function literal(text: string): string {
  if (/\p{Cc}/u.test(text))
    throw new OperatorError(`A unit cannot hold ${JSON.stringify(text)}, which has a control character. Rename it.`);
  return text.replaceAll("%", "%%");
}

/** For a setting that takes several words. */
const quoted = (text: string): string => `"${literal(text).replace(/["\\]/g, "\\$&")}"`;

export function unitText(plan: ServicePlan): string {
  const [program = "", ...words] = plan.command;
  if (/["'\\]/.test(program))
    throw new OperatorError(`systemd runs no program whose path has a quote or a backslash. Move ${program}.`);
  const capabilities = plan.lowPort ? "CAP_NET_BIND_SERVICE" : "";
  return `# Written by \`turnpike service install\`. Put changes in a drop-in, with \`systemctl edit\`.
[Unit]
Description=Turnpike
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
User=${literal(plan.user)}
WorkingDirectory=${literal(plan.folder)}/
Environment=${quoted(`PATH=${plan.searchPath.join(":")}`)}
EnvironmentFile=-${literal(plan.environmentFile).replace(/[*?[\]\\]/g, "\\$&")}
# The colon keeps a dollar sign from being read as a variable.
ExecStart=${[`:${program}`, ...words].map(quoted).join(" ")}
ExecReload=/bin/sh -c "kill -HUP \${MAINPID}"
Restart=always
RestartSec=5
# Only Turnpike gets SIGTERM, so that running turns still have their MCP servers and agents.
KillMode=mixed
TimeoutStopSec=${plan.stopSeconds}
# A child that runs out of memory fails one turn, and not the service.
OOMPolicy=continue
UMask=0077

ProtectSystem=strict
ProtectHome=read-only
${plan.writable.map((folder) => `ReadWritePaths=${quoted(folder)}`).join("\n")}
PrivateTmp=${plan.privateTmp ? "yes" : "no"}
NoNewPrivileges=yes
CapabilityBoundingSet=${capabilities}
AmbientCapabilities=${capabilities}
PrivateDevices=yes
PrivateIPC=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelModules=yes
ProtectProc=invisible
LockPersonality=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey
SystemCallErrorNumber=EPERM

# Agents confine their own commands with these calls and with namespaces. RestrictNamespaces would stop them, and so
# would the settings that cover parts of /proc: ProtectKernelTunables, ProtectKernelLogs and ProtectHostname.
SystemCallFilter=@mount seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self
# The JavaScript compiler writes the code that it runs.
MemoryDenyWriteExecute=no

[Install]
WantedBy=multi-user.target
`;
}
