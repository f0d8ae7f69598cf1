import ipaddr from "ipaddr.js";

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");

/** IPv6 ranges that only carry an IPv4 address, and the byte at which it starts: mapped, NAT64 and 6to4. */
const CARRIERS = [
  { range: ipaddr.IPv6.parseCIDR("::ffff:0:0/96"), start: 12 },
  { range: ipaddr.IPv6.parseCIDR("64:ff9b::/96"), start: 12 },
  { range: ipaddr.IPv6.parseCIDR("2002::/16"), start: 2 },
];

/** Whether an IP address, in any spelling, is an ordinary host on the internet. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast";
  const start = CARRIERS.find(({ range }) => address.match(range))?.start;
  if (start) return ipaddr.fromByteArray(address.toByteArray().slice(start, start + 4)).range() === "unicast";
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}
