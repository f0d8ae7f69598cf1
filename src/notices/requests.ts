export const en = {
  approval: {
    ask: (request: { code: string; tool: string; input: string; who: string; minutes: number }) =>
      [
        `${request.who} wants to run ${request.tool} with:`,
        request.input,
        `An admin can answer within ${request.minutes} minutes:`,
        `/auth grant ${request.code}`,
        `/auth deny ${request.code}`,
      ].join("\n"),
    grant: "Allow",
    deny: "Deny",
    waiting: (tool: string, code: string) =>
      `Running ${tool} needs an admin's approval. The request's code is ${code}. To take it back, write /auth deny ${code}`,
    granted: (tool: string) => `Approved. Running ${tool}.`,
    denied: (tool: string) => `The request to run ${tool} was denied.`,
    withdrawn: (tool: string) => `Your request to run ${tool} has been withdrawn.`,
    expired: (tool: string) => `Nobody approved ${tool} in time, so it was not run.`,
    alreadyDecided: "That request has already been decided or withdrawn, or has expired.",
    unknown: "There is no request with that code. /auth list shows the open ones.",
    none: "No request is waiting.",
    usage: "Write /auth list, /auth grant CODE or /auth deny CODE.",
    askerGone: (tool: string) => `Whoever asked for ${tool} may no longer use the bot there, so it was not run.`,
    gone: (tool: string) => `${tool} is no longer available here, so it was not run.`,
  },
};

export const zhCN: typeof en = {
  approval: {
    ask: (request) =>
      [
        `${request.who} 想运行 ${request.tool}，参数如下：`,
        request.input,
        `管理员可在 ${request.minutes} 分钟内答复：`,
        `/auth grant ${request.code}`,
        `/auth deny ${request.code}`,
      ].join("\n"),
    grant: "允许",
    deny: "拒绝",
    waiting: (tool, code) => `运行 ${tool} 需要管理员批准，请求的代码是 ${code}。如需撤回，请发送 /auth deny ${code}`,
    granted: (tool) => `已批准，正在运行 ${tool}。`,
    denied: (tool) => `运行 ${tool} 的请求已被拒绝。`,
    withdrawn: (tool) => `你运行 ${tool} 的请求已撤回。`,
    expired: (tool) => `没有人及时批准 ${tool}，所以没有运行。`,
    alreadyDecided: "这个请求已经处理过或已撤回，或者已经过期。",
    unknown: "没有这个编号的请求。发送 /auth list 可查看待处理的请求。",
    none: "没有待处理的请求。",
    usage: "请发送 /auth list、/auth grant 编号 或 /auth deny 编号。",
    askerGone: (tool) => `请求运行 ${tool} 的人已不能在那里使用机器人，所以没有运行。`,
    gone: (tool) => `${tool} 在这里已不可用，所以没有运行。`,
  },
};
