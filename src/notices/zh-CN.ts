import type { Notices } from "./en.ts";

export const zhCN: Notices = {
  commands: {
    start: "打个招呼",
    new: "开始新对话",
    stop: "停止你正在生成的回答",
    status: "查看机器人的状态",
    whoami: "查看你的 ID 和当前聊天的 ID",
    help: "列出所有命令",
  },
  greeting: "你好！直接发消息给我，我就会回答。发送 /help 可查看命令。",
  unknownCommand: (name) => `没有 /${name} 这个命令。发送 /help 可查看所有命令。`,
  newSession: "已开始新对话。",
  stopped: "已停止。",
  nothingToStop: "你在这里没有正在生成的回答。",
  whoami: (facts) =>
    [
      `你的 ID：${facts.account}${facts.admin ? "（管理员）" : ""}`,
      `渠道：${facts.channel}`,
      `聊天：${facts.chat}${facts.thread ? `，话题 ${facts.thread}` : ""}`,
    ].join("\n"),
  status: (facts) =>
    [
      `智能体：${facts.agent}`,
      `模型：${facts.model ?? "未设置"}`,
      `当前聊天：${facts.answering ? "正在回答" : "空闲"}，${facts.waiting} 条消息在等待`,
      `排队等待模型的请求：${facts.modelQueue}`,
    ].join("\n"),
  configRefused: "上一次配置修改未能生效。请在服务器上运行 `turnpike status` 查看原因。",
  claimed: "你现在是这个渠道的管理员了。发条消息开始吧。",
  claimByHand: (channel, line) =>
    `验证码正确，但我无法修改 config.toml。请在 [channels.${channel}] 下添加这一行：\n${line}`,
  channelParked: (channel, cause, cure) => `渠道“${channel}”已停止，需要你处理：${cause}. ${cure}`,

  possibleRepeat: "（可能重复）",
  cutOff: "回答还没写完就中断了。",
  tooLongAnswer: "回答达到了模型的长度上限，已被截断。",
  emptyAnswer: "模型返回了空的回答，请再试一次。",
  noModel: [
    "还没有设置模型。请在 config.toml 中添加以下内容并保存，无需重启：",
    "",
    "[models.local]",
    'base_url = "http://127.0.0.1:11434"',
    'model = "qwen3:4b"',
  ].join("\n"),
  modelFailed: {
    unreachable: "暂时连不上模型，请稍后再试。",
    key: "模型的 API 密钥缺失或被拒绝，需要管理员设置一个可用的密钥。",
    balance: "模型账户余额不足，需要管理员充值。",
    "not-found": "找不到模型，需要管理员检查模型的地址和名称。",
    overflow: "这条消息对当前模型来说太长了，请发短一些。",
    "no-tools": "模型不接受提供给它的工具，请再试一次。",
    image: "模型拒绝了一张图片。",
    rejected: "模型拒绝了这个请求。管理员可以用 `turnpike trace` 查看原因。",
    timeout: "模型响应太慢，我已停止等待，请再试一次。",
    cut: "与模型的连接中断了，请再试一次。",
  },
  internalError: "我这边出了点问题。管理员可以用 `turnpike trace` 查看详情。",
  setAside: "处理你的这条消息时我多次被中断，所以先把它搁置了。",
  tooManyWaiting: "这里等待处理的消息太多，最新的几条已被丢弃，请重新发送。",
};
