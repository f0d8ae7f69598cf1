export interface Asked {
  code: string;
  tool: string;
  input: string;
  who: string;
  minutes: number;
  effect: string | null;
}

export const en = {
  approval: {
    ask: (request: Asked) =>
      [
        `${request.who} wants to run ${request.tool} with:`,
        request.input,
        `An admin can answer within ${request.minutes} minutes:`,
        `/auth grant ${request.code}`,
        `/auth deny ${request.code}`,
      ].join("\n"),
    confirm: (request: Asked) =>
      [
        `The agent wants to run ${request.tool} for ${request.who} with:`,
        request.input,
        ...(request.effect ? [request.effect] : []),
        `If you asked for this, confirm it within ${request.minutes} minutes:`,
        `/auth grant ${request.code}`,
        `/auth deny ${request.code}`,
      ].join("\n"),
    confirmInPrivate: (tool: string, code: string) =>
      `Running ${tool} needs your confirmation, so I have asked you in private. The request's code is ${code}.`,
    effects: {
      newSession: "This ends the conversation so far, with its session memories, and starts a new one.",
      compact: "This replaces the conversation's history with a summary.",
      grant: (call: string) => `This approves ${call}`,
      deny: (call: string) => `This denies ${call}`,
      resume: (call: string) => `This runs ${call}`,
      call: (tool: string, who: string, input?: string) => `${tool} for ${who}${input ? `, with:\n${input}` : "."}`,
    },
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
    notYours: "Only the person whom that request belongs to can answer it, and they must do so themselves.",
    listed: (code: string, who: string, tool: string, waitsFor: string) => `${code}: ${tool}, for ${who}. ${waitsFor}`,
    waitsFor: {
      approval: "It waits for an admin.",
      confirmation: "It waits for their confirmation.",
      credential: "It waits for a sign-in.",
      resume: (code: string) => `It has been granted. To go on now, write /auth resume ${code}`,
    },
    more: (count: number) => `And ${count} more.`,
    resumeByHand: (tool: string, code: string) => `${tool} may now run. To go on, write /auth resume ${code}`,
    resumeByMessage: (tool: string) =>
      `${tool} may now run. It will when whoever asked next writes to me in that chat.`,
    resumeSoon: (tool: string, seconds: number) => `${tool} will run in ${seconds} seconds.`,
    resumed: (tool: string) => `Going on with ${tool}.`,
    notGranted: "That request has not been granted yet.",
    notResumable: "That request has already been resumed, denied or withdrawn, or has expired.",
    notResumed: (tool: string) => `${tool} was not resumed in time, so it was not run.`,
    askerGone: (tool: string) => `Whoever asked for ${tool} may no longer use the bot there, so it was not run.`,
    gone: (tool: string) => `${tool} is no longer available here, so it was not run.`,
    signIn: {
      needed: (server: string) => `To use ${server}, I need you to sign in with your own account.`,
      neededBy: (who: string, server: string) => `${who} wants to use ${server}, which is set to use your account.`,
      shared: "While you are signed in, everyone who may use it through me acts with your account, in groups too.",
      byLink: (url: string, minutes: number) =>
        `Open this link within ${minutes} minutes, and give it to nobody:\n${url}`,
      byToken: (server: string) => `Send your personal token here, and never in a group:\n/auth token ${server} TOKEN`,
      decline: (code: string) => `To decline, write /auth deny ${code}`,
      askedInPrivate: (server: string) =>
        `${server} needs your own sign-in, so I have written to you in private and will answer there. If nothing arrives, send me /auth list in private.`,
      askedAlready: (server: string) =>
        `I still need your sign-in to ${server}. To see how again, send me /auth list in private.`,
      ownerAsked: (server: string, code: string) =>
        `${server} waits for its owner to sign in. The request's code is ${code}. To take it back, write /auth deny ${code}`,
      answeredInPrivate: (server: string) => `That uses your own ${server} account, so I will answer you in private.`,
      required: (server: string) =>
        `That needs your own sign-in to ${server}. Send me /auth login ${server} in private.`,
      ownerRequired: (server: string) => `That needs ${server}, whose owner has not signed in.`,
      ownerGone: (tool: string) => `The account that ${tool} needs has been removed, so it was not run.`,
      expired: (tool: string) => `Nobody signed in for ${tool} in time, so it was not run.`,
      notByGrant: "That request is granted by signing in. To see how, send me /auth list in private.",
      done: (server: string) => `You are signed in to ${server}. To sign out, write /auth logout ${server}`,
      deleteToken: "I keep the token encrypted. Please delete your message with it from this chat.",
      tokenInGroup:
        "I have not kept that token. Others here could read it, so revoke it, and send a new one in private.",
      tokenLost: "I did not get a token with that. Send /auth token SERVER TOKEN to me yourself, in private.",
      badToken: "That is no token: it must be one word of at most 8,192 letters, digits and signs. Nothing was kept.",
      rejected: (server: string) => `${server} did not accept that credential, so it was not kept.`,
      unreachable: (server: string) => `${server} cannot be used just now, so nothing was kept. Try again later.`,
      unknownServer: (servers: string[]) =>
        servers.length > 0 ? `You can sign in to: ${servers.join(", ")}.` : "There is nothing to sign in to here.",
      takesNoToken: (server: string) => `${server} takes no token. Write /auth login ${server}`,
      tooMany: "You have too many open requests. /auth list shows them.",
      signedOut: (server: string) => `You are signed out of ${server}, and your credential has been deleted.`,
      notSignedIn: (servers: string[]) =>
        servers.length > 0 ? `You can sign out of: ${servers.join(", ")}.` : "You are not signed in anywhere.",
      page: {
        confirm: (server: string, who: string, channel: string) =>
          `This lets the chat account ${who} on ${channel} use your ${server} account. Go on only if that is you. If someone else gave you this link, close this page.`,
        goOn: "Sign in",
        done: "You are signed in. You can close this page and go back to the chat.",
        stale: "This link has been used or has expired. Open the one in the chat again, or ask for a new one.",
        declined: "The sign-in was declined, so nothing was kept.",
        failed: "The sign-in did not work, so nothing was kept. Try the link again, or tell whoever runs the bot.",
      },
    },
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
    confirm: (request) =>
      [
        `智能体想为 ${request.who} 运行 ${request.tool}，参数如下：`,
        request.input,
        ...(request.effect ? [request.effect] : []),
        `如果这是你的意思，请在 ${request.minutes} 分钟内确认：`,
        `/auth grant ${request.code}`,
        `/auth deny ${request.code}`,
      ].join("\n"),
    confirmInPrivate: (tool, code) => `运行 ${tool} 需要你本人确认，我已私聊你。请求的代码是 ${code}。`,
    effects: {
      newSession: "这会结束当前对话及其会话记忆，并开始新的对话。",
      compact: "这会用摘要替换对话的历史。",
      grant: (call) => `这会批准 ${call}`,
      deny: (call) => `这会拒绝 ${call}`,
      resume: (call) => `这会运行 ${call}`,
      call: (tool, who, input) => `${who} 请求的 ${tool}${input ? `，参数如下：\n${input}` : "。"}`,
    },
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
    notYours: "这个请求只能由它所属的人亲自答复。",
    listed: (code, who, tool, waitsFor) => `${code}：${who} 请求的 ${tool}。${waitsFor}`,
    waitsFor: {
      approval: "正在等待管理员批准。",
      confirmation: "正在等待本人确认。",
      credential: "正在等待登录。",
      resume: (code) => `已获批准。如需现在继续，请发送 /auth resume ${code}`,
    },
    more: (count) => `另有 ${count} 个。`,
    resumeByHand: (tool, code) => `${tool} 现在可以运行了。如需继续，请发送 /auth resume ${code}`,
    resumeByMessage: (tool) => `${tool} 现在可以运行了。请求者下次在那个聊天里给我发消息时就会运行。`,
    resumeSoon: (tool, seconds) => `${tool} 将在 ${seconds} 秒后运行。`,
    resumed: (tool) => `正在继续运行 ${tool}。`,
    notGranted: "这个请求还没有获得批准。",
    notResumable: "这个请求已经继续过、被拒绝或已撤回，或者已经过期。",
    notResumed: (tool) => `没有及时继续 ${tool}，所以没有运行。`,
    askerGone: (tool) => `请求运行 ${tool} 的人已不能在那里使用机器人，所以没有运行。`,
    gone: (tool) => `${tool} 在这里已不可用，所以没有运行。`,
    signIn: {
      needed: (server) => `要使用 ${server}，需要你用自己的账号登录。`,
      neededBy: (who, server) => `${who} 想使用 ${server}，而它被设置为使用你的账号。`,
      shared: "在你登录期间，所有能通过我使用它的人都将以你的账号操作，在群里也是如此。",
      byLink: (url, minutes) => `请在 ${minutes} 分钟内打开这个链接，不要转给任何人：\n${url}`,
      byToken: (server) => `请在这里发送你的个人令牌，切勿发到群里：\n/auth token ${server} 令牌`,
      decline: (code) => `如需拒绝，请发送 /auth deny ${code}`,
      askedInPrivate: (server) =>
        `${server} 需要你本人登录，我已私聊你，并会在私聊中回答。如果没有收到，请私聊我发送 /auth list`,
      askedAlready: (server) => `我仍需要你登录 ${server}。如需再看登录方法，请私聊我发送 /auth list`,
      ownerAsked: (server, code) =>
        `${server} 正在等待它的所有者登录，请求的代码是 ${code}。如需撤回，请发送 /auth deny ${code}`,
      answeredInPrivate: (server) => `这会用到你自己的 ${server} 账号，所以我会私聊回答你。`,
      required: (server) => `这需要你本人登录 ${server}。请私聊我发送 /auth login ${server}`,
      ownerRequired: (server) => `这需要 ${server}，但它的所有者还没有登录。`,
      ownerGone: (tool) => `${tool} 需要的账号已被移除，所以没有运行。`,
      expired: (tool) => `没有人及时为 ${tool} 登录，所以没有运行。`,
      notByGrant: "这个请求要通过登录来批准。如需查看方法，请私聊我发送 /auth list",
      done: (server) => `你已登录 ${server}。如需退出，请发送 /auth logout ${server}`,
      deleteToken: "令牌已加密保存。请从聊天中删除你发送令牌的那条消息。",
      tokenInGroup: "我没有保存这个令牌。群里其他人可能已经看到，请将它作废，再私聊发送一个新的。",
      tokenLost: "我没有收到令牌。请你本人私聊我发送 /auth token 服务器 令牌",
      badToken: "这不是令牌：令牌只能由字母、数字和符号组成，不含空格，最多 8192 个字符。没有保存任何内容。",
      rejected: (server) => `${server} 不接受这个凭据，所以没有保存。`,
      unreachable: (server) => `${server} 暂时无法使用，所以没有保存。请稍后再试。`,
      unknownServer: (servers) =>
        servers.length > 0 ? `你可以登录：${servers.join("、")}。` : "这里没有可登录的服务。",
      takesNoToken: (server) => `${server} 不使用令牌。请发送 /auth login ${server}`,
      tooMany: "你待处理的请求太多了。发送 /auth list 可查看。",
      signedOut: (server) => `你已退出 ${server}，凭据已删除。`,
      notSignedIn: (servers) => (servers.length > 0 ? `你可以退出：${servers.join("、")}。` : "你没有登录任何服务。"),
      page: {
        confirm: (server, who, channel) =>
          `这将允许 ${channel} 上的聊天账号 ${who} 使用你的 ${server} 账号。只有那是你本人时才继续。如果链接是别人给你的，请关闭此页面。`,
        goOn: "登录",
        done: "登录成功。你可以关闭此页面，回到聊天。",
        stale: "这个链接已经用过或已过期。请重新打开聊天中的链接，或索取一个新的。",
        declined: "登录被拒绝，没有保存任何内容。",
        failed: "登录没有成功，没有保存任何内容。请重试链接，或告诉机器人的管理者。",
      },
    },
  },
};
