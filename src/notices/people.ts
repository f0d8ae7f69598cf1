export const en = {
  whoami: (facts: { account: string; admin: boolean; channel: string; chat: string; thread?: string }) =>
    [
      `Your id: ${facts.account}${facts.admin ? " (admin)" : ""}`,
      `Channel: ${facts.channel}`,
      `Chat: ${facts.chat}${facts.thread ? `, thread ${facts.thread}` : ""}`,
    ].join("\n"),
};

export const zhCN: typeof en = {
  whoami: (facts) =>
    [
      `你的 ID：${facts.account}${facts.admin ? "（管理员）" : ""}`,
      `渠道：${facts.channel}`,
      `聊天：${facts.chat}${facts.thread ? `，话题 ${facts.thread}` : ""}`,
    ].join("\n"),
};
