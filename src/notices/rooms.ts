// Only rooms load these, so they are not among the other notices.
import type { Config } from "../config/config.ts";

const en = {
  owner: "Owner",
  guest: (tag: string) => `Guest ${tag}`,
  someone: (tag: string) => `Member ${tag}`,
  hidden: "[hidden]",
  withheld: "[Only the room's owner can read this notice.]",
  asked: (tool: string) => `Permission was asked to run ${tool}.`,
};

export type RoomWords = typeof en;

const zhCN: RoomWords = {
  owner: "房主",
  guest: (tag) => `访客 ${tag}`,
  someone: (tag) => `成员 ${tag}`,
  hidden: "[已隐藏]",
  withheld: "[这条通知只有房主可以查看。]",
  asked: (tool) => `已请求运行 ${tool} 的许可。`,
};

export function roomWords({ server }: Config): RoomWords {
  return { en, "zh-CN": zhCN }[server.language];
}
