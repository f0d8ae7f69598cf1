import type { ModelFailure } from "../agents/models/model.ts";

export const en = {
  commands: {
    start: "Say hello",
    new: "Start a new conversation",
    stop: "Stop your running answer",
    status: "Show what the bot is doing",
    whoami: "Show your id and this chat's",
    help: "List the commands",
  },
  greeting: "Hello! Send me a message and I will answer. /help lists the commands.",
  unknownCommand: (name: string) => `There is no /${name} command. /help lists the ones there are.`,
  newSession: "Started a new conversation.",
  stopped: "Stopped.",
  nothingToStop: "You have no running answer here.",
  whoami: (facts: { account: string; admin: boolean; channel: string; chat: string; thread?: string }) =>
    [
      `Your id: ${facts.account}${facts.admin ? " (admin)" : ""}`,
      `Channel: ${facts.channel}`,
      `Chat: ${facts.chat}${facts.thread ? `, thread ${facts.thread}` : ""}`,
    ].join("\n"),
  status: (facts: { agent: string; model?: string; answering: boolean; waiting: number; modelQueue: number }) =>
    [
      `Agent: ${facts.agent}`,
      `Model: ${facts.model ?? "not set"}`,
      `This chat: ${facts.answering ? "answering now" : "idle"}, ${facts.waiting} waiting`,
      `Requests queued for the model: ${facts.modelQueue}`,
    ].join("\n"),
  configRefused: "The last config change was refused. Run `turnpike status` on the server to see why.",
  claimed: "You are now this channel's admin. Send me a message to begin.",
  claimByHand: (channel: string, line: string) =>
    `The code was right, but I cannot change config.toml. Add this line under [channels.${channel}]:\n${line}`,
  channelParked: (channel: string, cause: string, cure: string) =>
    `The channel "${channel}" has stopped and needs you: ${cause}. ${cure}`,

  possibleRepeat: "(possible repeat)",
  cutOff: "The answer was cut off before it was finished.",
  tooLongAnswer: "The answer was cut off at the model's length limit.",
  emptyAnswer: "The model returned an empty answer. Please try again.",
  noModel: [
    "No model is set yet. Add one to config.toml and save it; no restart is needed:",
    "",
    "[models.local]",
    'base_url = "http://127.0.0.1:11434"',
    'model = "qwen3:4b"',
  ].join("\n"),
  modelFailed: {
    unreachable: "I cannot reach the model right now. Please try again in a while.",
    key: "The model's API key is missing or was refused. The operator needs to set a working one.",
    balance: "The model's account is out of credit. The operator needs to top it up.",
    "not-found": "The model was not found. The operator needs to check its address and name.",
    overflow: "That message is too long for this model. Please send a shorter one.",
    "no-tools": "The model refused the tools it was offered. Please try again.",
    image: "The model refused an image.",
    rejected: "The model refused this request. The operator can see why with `turnpike trace`.",
    timeout: "The model took too long, so I stopped waiting. Please try again.",
    cut: "The connection to the model broke. Please try again.",
  } satisfies Record<ModelFailure, string>,
  internalError: "Something went wrong on my side. The operator can see what with `turnpike trace`.",
  setAside: "I was interrupted several times while working on your message, so I have set it aside.",
  tooManyWaiting: "Too many messages were waiting here, so I dropped the newest ones. Please send those again.",
};

export type Notices = typeof en;
