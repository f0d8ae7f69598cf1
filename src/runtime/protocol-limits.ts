// The same for MCP servers and external agents.
export const LARGEST_MESSAGE_BYTES = 16 * 1024 * 1024;
export const TOO_LARGE = "sent a message larger than 16 MiB";
/** How long one gets to end by itself. */
export const PARTING_MS = 2000;
