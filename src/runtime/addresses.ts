const LOOPBACK = /^(localhost|.+\.localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1\])$/;
const PRIVATE_IPV4 =
  /^(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01])|169\.254|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+$/;
const PRIVATE_IPV6 = /^\[(f[cd]|fe[89ab])[0-9a-f]{1,2}:/;
const LOCAL_NAME = /^[^.[]+$|\.(local|lan|internal|home\.arpa|ts\.net)$/;

export function isLoopback(url: URL): boolean {
  return LOOPBACK.test(url.hostname);
}

/** Whether an address looks like this machine or its own network. It chooses defaults and is no security check. */
export function isLocal(url: URL): boolean {
  return [LOOPBACK, PRIVATE_IPV4, PRIVATE_IPV6, LOCAL_NAME].some((pattern) => pattern.test(url.hostname));
}
