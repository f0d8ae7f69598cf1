import type { AgentFailure } from "../agents/acp/failure.ts";

const SEE_TRACE = "The operator can see why with `turnpike trace`.";
const SEE_TRACE_ZH = "管理员可以用 `turnpike trace` 查看原因。";

export const en = {
  external: {
    failed: {
      start: `The agent could not be started. ${SEE_TRACE}`,
      login: "The agent is not signed in to its model. The operator needs to sign it in.",
      crashed: "The agent stopped unexpectedly. Your next message will start it again.",
      garbled: "The agent sent something that I could not read, so I ended it. Your next message will start it again.",
      error: `The agent reported an error. ${SEE_TRACE}`,
      refused: "The agent declined to go on with that.",
      timeout: "The agent took too long, so I stopped it. Tell it to go on if you want more.",
      busy: "The agent was busy in other chats for too long, and never got your message. Please send it again.",
      interrupted:
        "The agent was interrupted while it worked on this. Its commands may have run, so I have not sent it again. Check how far it got before you ask again.",
    } satisfies Record<AgentFailure, string>,
    laterUnsent: "The rest of what you wrote has not reached it.",
    sessionForgotten: "Something in its session has been forgotten, so that session cannot go on.",
    sessionLost: "It could not continue its session.",
    queued: "The agent is busy in other chats. Your message is in the queue, and I will answer when it is free.",
    anew: "The agent could not continue its earlier session, so it starts anew, without what was said before.",
    anewForPrivacy:
      "Something in the agent's session has been forgotten, so it starts anew, without what was said before.",
    denied: "The agent did not get permission, and has stopped there.",
    undescribed: "The agent did not say what it wants to do.",
    unknownRequest: `The agent asked me for something that I cannot do, so its answer may be incomplete. ${SEE_TRACE}`,
    strayOutput: `The agent sent something that I could not read, so its answer may be incomplete. ${SEE_TRACE}`,
    working: (title: string, calls: number) => `Working, step ${calls}: ${title}`,
    noModels: "This agent offers no choice of model. Its own settings decide.",
    modelsBusy: "The agent is too busy to be asked for its models. Try again once it has finished an answer.",
    modelsStopped: "I stopped asking the agent for its models, to let /stop through.",
    modelGone: (name: string) => `The agent no longer offers ${name}, so this chat is back on its usual model.`,
    compactsItself: "This agent keeps its own history, and shortens it by itself. /new starts afresh.",
  },
};

export const zhCN: typeof en = {
  external: {
    failed: {
      start: `智能体无法启动。${SEE_TRACE_ZH}`,
      login: "智能体尚未登录它的模型，需要管理员为它登录。",
      crashed: "智能体意外退出了。你的下一条消息会重新启动它。",
      garbled: "智能体发来了无法读取的内容，我已将它结束。你的下一条消息会重新启动它。",
      error: `智能体报告了一个错误。${SEE_TRACE_ZH}`,
      refused: "智能体拒绝继续处理这个请求。",
      timeout: "智能体用时太久，我已让它停止。如需继续，请告诉它。",
      busy: "智能体一直忙于其他聊天，没有收到你的消息。请重新发送。",
      interrupted:
        "智能体处理这条消息时被中断了。它的命令可能已经执行，所以我没有重新发送。再次请求之前，请先确认它做到了哪一步。",
    },
    laterUnsent: "你写的其余内容没有发给它。",
    sessionForgotten: "它的会话中有内容已被遗忘，所以该会话无法继续。",
    sessionLost: "它无法继续之前的会话。",
    queued: "智能体正忙于其他聊天。你的消息已在排队，它空闲后我会回答。",
    anew: "智能体无法继续之前的会话，将重新开始，不记得之前说过的内容。",
    anewForPrivacy: "智能体的会话中有内容已被遗忘，所以它将重新开始，不记得之前说过的内容。",
    denied: "智能体没有获得许可，已就此停止。",
    undescribed: "智能体没有说明它要做什么。",
    unknownRequest: `智能体向我请求了我做不到的事，它的回答可能不完整。${SEE_TRACE_ZH}`,
    strayOutput: `智能体发来了无法读取的内容，它的回答可能不完整。${SEE_TRACE_ZH}`,
    working: (title, calls) => `正在处理，第 ${calls} 步：${title}`,
    noModels: "这个智能体不提供模型选择，由它自己的设置决定。",
    modelsBusy: "智能体正忙，暂时无法查询它的模型。请等它答完后再试。",
    modelsStopped: "为了先处理 /stop，我已停止查询智能体的模型。",
    modelGone: (name) => `智能体不再提供 ${name}，本聊天已改回它的默认模型。`,
    compactsItself: "这个智能体自己保存并压缩历史。/new 可以重新开始。",
  },
};
